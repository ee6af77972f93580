package kube

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// offer is what an object asks of DNS, as far as the object itself shows that.
type offer struct {
	// hosts is empty if they come from elsewhere, as from a template. So is targets, as if they are those of pods.
	hosts, targets      []string
	setIdentifier, zone string
}

// offerSpec has the fields in which the known kinds spell out their hosts and addresses.
// A kind that gives one of them another shape leaves it empty.
type offerSpec struct {
	Host        string   `json:"host"`
	Hostname    string   `json:"hostname"`
	Hosts       []string `json:"hosts"`
	Hostnames   []string `json:"hostnames"`
	VirtualHost struct {
		FQDN string `json:"fqdn"`
	} `json:"virtualhost"`
	Rules   []hostsField `json:"rules"`
	TLS     []hostsField `json:"tls"`
	Servers []hostsField `json:"servers"`
	Routes  []hostsField `json:"routes"`

	Type                  string   `json:"type"`
	ClusterIPs            []string `json:"clusterIPs"`
	ExternalTrafficPolicy string   `json:"externalTrafficPolicy"`
	ExternalIPs           []string `json:"externalIPs"`
}

type hostsField struct {
	Host  string   `json:"host"`
	Hosts []string `json:"hosts"`
	Match string   `json:"match"` // Traefik's, like Host(`a.example.com`)
}

type offerStatus struct {
	LoadBalancer struct {
		Ingress []struct {
			IP string `json:"ip"`
		} `json:"ingress"`
	} `json:"loadBalancer"`
}

var backquoted = regexp.MustCompile("`([^`/]+)`")

func (s *offerSpec) hosts() []string {
	hosts := slices.Concat([]string{s.Host, s.Hostname, s.VirtualHost.FQDN}, s.Hosts, s.Hostnames)
	for _, field := range slices.Concat(s.Rules, s.TLS, s.Servers, s.Routes) {
		hosts = append(append(hosts, field.Host), field.Hosts...)
		for _, quoted := range backquoted.FindAllStringSubmatch(field.Match, -1) {
			hosts = append(hosts, quoted[1])
		}
	}
	for i, host := range hosts {
		hosts[i] = host[strings.LastIndex(host, "/")+1:] // Istio puts a namespace first
	}
	return hosts
}

// annotation returns the value under the first prefix that has one.
func (t *trimmer) annotation(w *wireObject, name string) string {
	for _, prefix := range t.prefixes {
		if value := w.Metadata.Annotations[strings.TrimSuffix(prefix, "aws-")+name]; value != "" {
			return value
		}
	}
	return ""
}

func (t *trimmer) annotatedOffer(w *wireObject) offer {
	list := func(name string) []string { return strings.Split(t.annotation(w, name), ",") }
	targets := list("target")
	if t.annotation(w, "target") == "" {
		targets = slices.Clone(w.Spec.ExternalIPs)
		for _, ingress := range w.Status.LoadBalancer.Ingress {
			targets = append(targets, ingress.IP)
		}
		if w.Spec.Type == "ClusterIP" || w.Spec.Type == "LoadBalancer" && t.annotation(w, "internal-hostname") != "" {
			targets = append(targets, w.Spec.ClusterIPs...)
		}
	}
	isNone := func(target string) bool { return target == "none" } // a headless Service's cluster IP
	zone := cmp.Or(t.annotation(w, "webhook-aws-hosted-zone-id"), t.annotation(w, "aws-hosted-zone-id"))
	return offer{
		hosts:         spelled(slices.Concat(list("hostname"), list("internal-hostname"), w.Spec.hosts())),
		targets:       slices.DeleteFunc(spelled(targets), isNone),
		setIdentifier: t.annotation(w, "set-identifier"),
		zone:          strings.TrimSpace(zone),
	}
}

func entryOffers(w *wireObject) []offer {
	offers := make([]offer, 0, len(w.Spec.Endpoints))
	for _, e := range w.Spec.Endpoints {
		values := map[string]string{}
		for _, p := range slices.Backward(e.ProviderSpecific) {
			values[p.Name] = p.Value
		}
		offers = append(offers, offer{
			hosts: spelled([]string{e.DNSName}), targets: spelled(e.Targets), setIdentifier: e.SetIdentifier,
			zone: strings.TrimSpace(cmp.Or(values["webhook/aws-hosted-zone-id"], values["aws/hosted-zone-id"])),
		})
	}
	return offers
}

// spelled returns names or addresses in one spelling, each once.
func spelled(texts []string) (out []string) {
	for _, text := range texts {
		text = canonicalName(text)
		if address, err := netip.ParseAddr(text); err == nil {
			text = address.String()
		}
		if text != "" {
			out = append(out, text)
		}
	}
	slices.Sort(out)
	return slices.Compact(out)
}
