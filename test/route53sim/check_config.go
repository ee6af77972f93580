package route53sim

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// unroutable holds the ranges of RFC 5735, RFC 6598 and RFC 5156, in which the API
// reference says that a public check cannot be made.
var unroutable = func() (ranges []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24",
		"192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
		"::/96", "::ffff:0:0/96", "2001:10::/28", "2001:db8::/32", "fc00::/7", "fe80::/10", "ff00::/8",
	} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
}()

func speaksTLS(t types.HealthCheckType) bool {
	return t == types.HealthCheckTypeHttps || t == types.HealthCheckTypeHttpsStrMatch
}

func searchesBody(t types.HealthCheckType) bool {
	return t == types.HealthCheckTypeHttpStrMatch || t == types.HealthCheckTypeHttpsStrMatch
}

func hasEndpoint(t types.HealthCheckType) bool {
	return t == types.HealthCheckTypeTcp || t == types.HealthCheckTypeHttp || speaksTLS(t) || searchesBody(t)
}

func outside(n *int32, low, high int32) bool { return n != nil && (*n < low || *n > high) }

// checkConfig applies the limits of the service model and the API reference. All wording is invented.
func checkConfig(c *types.HealthCheckConfig) error {
	switch {
	case c == nil:
		return schemaFault("HealthCheckConfig")
	case !slices.Contains(c.Type.Values(), c.Type):
		return schemaFault("Type")
	case outside(c.Port, 1, 65535):
		return schemaFault("Port")
	case outside(c.FailureThreshold, 1, 10):
		return schemaFault("FailureThreshold")
	case c.RequestInterval != nil && *c.RequestInterval != 10 && *c.RequestInterval != 30:
		return schemaFault("RequestInterval")
	case badLength(c.FullyQualifiedDomainName, 0, 255):
		return schemaFault("FullyQualifiedDomainName")
	case badLength(c.ResourcePath, 0, 255):
		return schemaFault("ResourcePath")
	case badLength(c.SearchString, 0, 255):
		return schemaFault("SearchString")
	case c.EndpointType == types.EndpointTypePrivate:
		return invalidInput("route53sim does not model health checks of private endpoints")
	case !hasEndpoint(c.Type):
		return nil
	case c.IPAddress == nil && aws.ToString(c.FullyQualifiedDomainName) == "":
		return invalidInput("An IP address or a fully qualified domain name is required for a health check of type %s.", c.Type)
	case c.Type == types.HealthCheckTypeTcp && c.Port == nil:
		return invalidInput("A port is required for a TCP health check.")
	case c.Type == types.HealthCheckTypeTcp && c.ResourcePath != nil:
		return invalidInput("A TCP health check must not have a resource path.")
	case aws.ToBool(c.EnableSNI) && !speaksTLS(c.Type):
		return invalidInput("SNI cannot be enabled for a health check of type %s.", c.Type)
	case searchesBody(c.Type) != (aws.ToString(c.SearchString) != ""):
		return invalidInput("A search string goes with the types HTTP_STR_MATCH and HTTPS_STR_MATCH, and with no other.")
	case c.IPAddress == nil:
		return nil
	}
	addr, err := netip.ParseAddr(*c.IPAddress)
	if err != nil || addr.Zone() != "" {
		return schemaFault("IPAddress")
	}
	if slices.ContainsFunc(unroutable, func(p netip.Prefix) bool { return p.Contains(addr) }) {
		return invalidInput("The IP address %s is forbidden: it is local, private, non-routable or multicast.", *c.IPAddress)
	}
	return nil
}

// withDefaults returns a copy of sent as Route 53 would list it.
func withDefaults(sent *types.HealthCheckConfig) *types.HealthCheckConfig {
	c := cloneConfig(sent)
	c.Inverted, c.Disabled = cmp.Or(c.Inverted, new(false)), cmp.Or(c.Disabled, new(false))
	if !hasEndpoint(c.Type) {
		return c
	}
	port := int32(80)
	if speaksTLS(c.Type) {
		port = 443
	}
	c.Port, c.EndpointType = cmp.Or(c.Port, &port), cmp.Or(c.EndpointType, types.EndpointTypePublic)
	c.RequestInterval, c.FailureThreshold = cmp.Or(c.RequestInterval, new(int32(30))), cmp.Or(c.FailureThreshold, new(int32(3)))
	c.MeasureLatency, c.EnableSNI = cmp.Or(c.MeasureLatency, new(false)), cmp.Or(c.EnableSNI, new(speaksTLS(c.Type)))
	return c
}

func cloneConfig(config *types.HealthCheckConfig) *types.HealthCheckConfig {
	if config == nil {
		return nil
	}
	c := *config
	c.Disabled, c.EnableSNI, c.Inverted, c.MeasureLatency = copyOf(c.Disabled), copyOf(c.EnableSNI), copyOf(c.Inverted), copyOf(c.MeasureLatency)
	c.FailureThreshold, c.HealthThreshold = copyOf(c.FailureThreshold), copyOf(c.HealthThreshold)
	c.Port, c.RequestInterval = copyOf(c.Port), copyOf(c.RequestInterval)
	c.FullyQualifiedDomainName, c.IPAddress, c.ResourcePath = copyOf(c.FullyQualifiedDomainName), copyOf(c.IPAddress), copyOf(c.ResourcePath)
	c.HealthCheckSourceId, c.RoutingControlArn, c.SearchString = copyOf(c.HealthCheckSourceId), copyOf(c.RoutingControlArn), copyOf(c.SearchString)
	c.ChildHealthChecks, c.Regions = append([]string(nil), c.ChildHealthChecks...), append([]types.HealthCheckRegion(nil), c.Regions...)
	if a := c.AlarmIdentifier; a != nil {
		c.AlarmIdentifier = &types.AlarmIdentifier{Name: copyOf(a.Name), Region: a.Region}
	}
	return &c
}
