package provider

import (
	_ "embed" // the table of alias zones
	"maps"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

//go:embed alias_zones.txt
var aliasZoneFile string

var builtInAliasZones = sync.OnceValue(func() aliasZones {
	zones := aliasZones{}
	for line := range strings.Lines(aliasZoneFile) {
		if fields := strings.Fields(line); len(fields) == 2 && line[0] != '#' {
			zones[fields[0]] = fields[1]
		}
	}
	return zones
})

// aliasZones maps the suffix of an alias target to its hosted zone id.
type aliasZones map[string]string

func newAliasZones(extra map[string]string) aliasZones {
	if len(extra) == 0 {
		return builtInAliasZones()
	}
	zones := maps.Clone(builtInAliasZones())
	maps.Copy(zones, extra)
	return zones
}

// of returns the id for the longest suffix of the target that has one, or "".
func (a aliasZones) of(target string) string {
	for more := true; more; _, target, more = strings.Cut(target, ".") {
		if id, ok := a[target]; ok {
			return id
		}
	}
	return ""
}

func looksLikeLoadBalancer(target string) bool {
	return strings.Contains(target, ".elb.") && strings.Contains(target, ".amazonaws.")
}

const aliasZoneFix = "name its hosted zone with --aws-alias-zone=SUFFIX=ID or the annotation aws-target-hosted-zone"

// aliasTypes returns the types that a CNAME endpoint is written as, and settles its alias setting.
func (a *adjuster) aliasTypes(key record.Key, ep *endpoint.Endpoint, s settings) []string {
	choice := strings.ToUpper(s[propAlias])
	isAlias, err := parseBool(choice)
	if choice != record.A && choice != record.AAAA && err != nil {
		if choice != "" {
			s[propRefused] = badSetting(propAlias, s[propAlias], "true, false, A or AAAA").Error()
		}
		if len(ep.Targets) > 0 && !a.opts.PreferCNAME {
			target, _ := aliasTarget(ep)
			if isAlias = a.aliases.of(target) != ""; !isAlias && looksLikeLoadBalancer(target) {
				a.notice(key, ep, "the hosted zone of %s is not known, so it gets a CNAME and not an alias; "+
					"name the zone with --aws-alias-zone=SUFFIX=ID, or set --aws-prefer-cname", target)
			}
		}
	}
	switch s[propAlias] = "true"; {
	case choice == record.A || choice == record.AAAA:
		return []string{choice}
	case isAlias:
		return []string{record.A, record.AAAA}
	}
	s[propAlias] = "false"
	return []string{record.CNAME}
}

// dropHopelessAliases takes back the half of an in-zone pair whose target has
// only the other address family. Route 53 would reject it, and its twin with it.
func (a *adjuster) dropHopelessAliases() {
	exists := func(key record.Key) bool {
		return slices.ContainsFunc(a.atlas.copiesAt(key.Name), func(c copyOf) bool { return c.set.Type == key.Type }) ||
			slices.ContainsFunc(a.wanted.names[key.Name], func(w WantedRecord) bool { return w.Type == key.Type })
	}
	other := map[string]string{record.A: record.AAAA, record.AAAA: record.A}
	dropped := map[*endpoint.Endpoint]bool{}
	for again := len(a.pairs) > 0; again; {
		again = false
		for _, ep := range a.pairs {
			key, target := record.Key{Name: ep.DNSName, Type: ep.RecordType, ID: ep.SetIdentifier}, ep.Targets[0]
			if !dropped[ep] && !exists(record.Key{Name: target, Type: key.Type}) && exists(record.Key{Name: target, Type: other[key.Type]}) {
				dropped[ep], again = true, true
				a.wanted.remove(key)
			}
		}
	}
	if len(dropped) > 0 {
		a.out = slices.DeleteFunc(a.out, func(ep *endpoint.Endpoint) bool { return dropped[ep] })
	}
}
