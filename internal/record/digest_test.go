package record_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

func plain(recordType string, values ...string) record.Set {
	return record.Set{Key: record.Key{Name: "app.example.com", Type: recordType}, TTL: 300, Values: values}
}

func aliasTo(target, zone string, evaluate bool) record.Set {
	return record.Set{Key: record.Key{Name: "app.example.com", Type: record.A}, Alias: &record.Alias{Target: target, Zone: zone, EvaluateHealth: evaluate}}
}

func routed(s record.Set, healthCheck string, r record.Routing) record.Set {
	s.ID, s.HealthCheck, s.Routing = "x", healthCheck, &r
	return s
}

// Claims store these. If one changes, every such record looks edited.
func TestTheStoredDigests(t *testing.T) {
	lb := aliasTo("lb.example.net", "Z", true)
	for want, s := range map[string]record.Set{
		"5euj9f87": plain(record.A, "192.0.2.1", "192.0.2.2"),
		"0fnn8172": plain(record.TXT, `"Text"`),
		"p6g1hdkl": lb,
		"jhu2arlv": routed(plain(record.A, "192.0.2.1"), "hc", record.Routing{Policy: record.Weighted, Weight: 5}),
		"c3p9dggh": routed(lb, "", record.Routing{Policy: record.Failover, Origin: record.Origin{Role: "PRIMARY"}}),
	} {
		assert.Equal(t, want, s.Digest(), s.Data())
	}
}

func TestRespellingKeepsTheDigest(t *testing.T) {
	near := func(latitude string, hasBias bool) record.Set {
		return routed(plain(record.A, "192.0.2.1"), "", record.Routing{Policy: record.Geoproximity, HasBias: hasBias, Origin: record.Origin{Latitude: latitude, Longitude: "1"}})
	}
	v6 := aliasTo("lb.example.net", "Z", true)
	v6.Type = record.AAAA
	for name, pair := range map[string][2]record.Set{
		"order":            {plain(record.A, "192.0.2.1", "192.0.2.2"), plain(record.A, "192.0.2.2", "192.0.2.1")},
		"IPv6":             {plain(record.AAAA, "2001:db8::a"), plain(record.AAAA, "2001:0DB8:0:0:0:0:0:000A")},
		"CNAME":            {plain(record.CNAME, "x.org"), plain(record.CNAME, "X.Org.")},
		"MX":               {plain("MX", "10 a.org", "20 b.org"), plain("MX", "20 B.org.", "10 a.org.")},
		"SRV":              {plain("SRV", "1 2 3 a.org"), plain("SRV", "1 2 3 A.org.")},
		"hex":              {plain("TLSA", "3 1 0 abcdef"), plain("TLSA", "3 1 0 ABCDEF")},
		"split strings":    {plain(record.TXT, `"ab"`), plain(record.TXT, `"a" "b"`)},
		"joined strings":   {plain(record.TXT, `"a""b"`), plain(record.TXT, `"a" "b"`)},
		"escapes":          {plain(record.TXT, `"a@"`), plain(record.TXT, `"a\100"`)},
		"an alias target":  {aliasTo("lb.example.net", "Z", true), aliasTo("DualStack.LB.example.net.", "Z", true)},
		"the other family": {aliasTo("lb.example.net", "Z", true), v6},
		"another zone":     {aliasTo("x.example.com", "PUBLIC", true), aliasTo("x.example.com", "PRIVATE", true)},
		"CloudFront":       {aliasTo("d.cloudfront.net", record.CloudFrontZone, true), aliasTo("d.cloudfront.net", record.CloudFrontZone, false)},
		"coordinates":      {near("1.5", false), near("+1.50", true)},
	} {
		assert.Equal(t, pair[0].Digest(), pair[1].Digest(), name)
	}
}

func TestEveryEditChangesTheDigest(t *testing.T) {
	a, short := plain(record.A, "192.0.2.1"), plain(record.A, "192.0.2.1")
	short.TTL = 60
	sets := []record.Set{
		a, short, plain(record.A, "192.0.2.2"), plain(record.A, "192.0.2.1", "192.0.2.2"), plain(record.CNAME, "x.org"),
		plain(record.TXT, `"ab"`), plain(record.TXT, `"AB"`), plain(record.TXT, `"a"`, `"b"`),
		aliasTo("x.org", "Z", true), aliasTo("x.org", "Z", false), aliasTo("y.org", "Z", true), routed(a, "hc", record.Routing{Policy: record.Weighted}),
	}
	for _, r := range []record.Routing{{Policy: record.Weighted}, {Policy: record.Weighted, Weight: 1}, {Policy: record.MultiValue}, {Policy: record.Geoproximity, Bias: 1}} {
		sets = append(sets, routed(a, "", r))
	}
	for _, place := range []record.Origin{
		{}, {Region: "1"}, {Role: "1"}, {Continent: "1"}, {Country: "1"}, {Subdivision: "1"}, {LocalZone: "1"}, {Latitude: "1"}, {Longitude: "1"}, {Location: "1"}, {LocationKind: "1"},
	} {
		sets = append(sets, routed(a, "", record.Routing{Policy: record.Geoproximity, Origin: place}))
	}
	seen := map[string]bool{}
	for _, s := range sets {
		assert.False(t, seen[s.Digest()], s.Data())
		seen[s.Digest()] = true
	}
}
