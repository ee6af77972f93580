package kube

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// origin says where a controller source takes provider-specific properties from.
type origin int

const (
	nowhere origin = iota
	annotations
	specEndpoints
)

// kind is what the first part of a resource label stands for.
type kind struct {
	name    string
	from    origin
	groups  []string
	version string // empty for whichever is served
}

// knownKinds maps labels to kinds, as the source package of external-dns v0.21.0 and v0.24.0
// writes them. Case matters: Contour's source writes HTTPProxy.
//
// The gloo-proxy, pod and connector sources write no label. The unstructured source writes any
// kind in lower case, and passes on no properties.
func knownKinds(crd schema.GroupVersionKind) map[string]kind {
	in := func(name string, from origin, groups ...string) kind {
		return kind{name: name, from: from, groups: groups}
	}
	const gatewayAPI, istio, f5 = "gateway.networking.k8s.io", "networking.istio.io", "cis.f5.com"
	traefik := []string{"traefik.io", "traefik.containo.us"}
	return map[string]kind{
		"crd":                {name: crd.Kind, from: specEndpoints, groups: []string{crd.Group}, version: crd.Version},
		"service":            in("Service", annotations, ""),
		"ingress":            in("Ingress", annotations, "networking.k8s.io"),
		"httproute":          in("HTTPRoute", annotations, gatewayAPI),
		"grpcroute":          in("GRPCRoute", annotations, gatewayAPI),
		"tlsroute":           in("TLSRoute", annotations, gatewayAPI),
		"tcproute":           in("TCPRoute", annotations, gatewayAPI),
		"udproute":           in("UDPRoute", annotations, gatewayAPI),
		"gateway":            in("Gateway", annotations, istio),        // not the Gateway API's, nor Gloo's
		"virtualservice":     in("VirtualService", annotations, istio), // not Gloo's
		"HTTPProxy":          in("HTTPProxy", annotations, "projectcontour.io"),
		"ingressroute":       in("IngressRoute", annotations, traefik...),
		"ingressroutetcp":    in("IngressRouteTCP", annotations, traefik...),
		"ingressrouteudp":    in("IngressRouteUDP", annotations, traefik...),
		"route":              in("Route", annotations, "route.openshift.io"),
		"tcpingress":         in("TCPIngress", annotations, "configuration.konghq.com"),
		"host":               in("Host", annotations, "getambassador.io"),
		"routegroup":         in("RouteGroup", annotations, "zalando.org"),
		"f5-virtualserver":   in("VirtualServer", nowhere, f5),
		"f5-transportserver": in("TransportServer", nowhere, f5),
		"node":               in("Node", nowhere, ""),
	}
}

// candidates lists the kind in each of its groups.
func (k kind) candidates() []schema.GroupVersionKind {
	var out []schema.GroupVersionKind
	for _, group := range k.groups {
		out = append(out, schema.GroupVersionKind{Group: group, Version: k.version, Kind: k.name})
	}
	return out
}

// objectKey names an object of a known kind. A cluster-scoped one has no namespace.
type objectKey struct{ namespace, name string }

// parseLabel splits kind/namespace/name, kind//name or kind/name.
func parseLabel(resource string) (label string, key objectKey, ok bool) {
	label, rest, _ := strings.Cut(resource, "/")
	if namespace, name, namespaced := strings.Cut(rest, "/"); namespaced {
		key = objectKey{namespace, name}
	} else {
		key = objectKey{name: rest}
	}
	return label, key, label != "" && key.name != "" && !strings.Contains(key.name, "/")
}
