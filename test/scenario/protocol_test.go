package scenario_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/api"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func send(h http.Handler, method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if request.Header.Get("Transfer-Encoding") == "chunked" {
		request.ContentLength = -1
	}
	h.ServeHTTP(answer, request)
	return answer
}

func get(h http.Handler, path string) *httptest.ResponseRecorder {
	return send(h, http.MethodGet, path, "")
}

func TestStatuses(t *testing.T) {
	ours := []string{"Content-Type", api.MediaType}
	large := "[" + strings.Repeat(" ", 20_000) + "]"
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		h := w.sidecar("b", "--max-body-size=1000", "--domain-filter= Example.COM. ").Webhook()
		negotiated := send(h, "GET", "/", "", "Accept", api.MediaType)
		require.Equal(t, api.MediaType, negotiated.Header().Get("Content-Type"))
		require.JSONEq(t, `{"include":["example.com"]}`, negotiated.Body.String())
		require.Zero(t, w.Requests("", ""), "negotiation must not call AWS")

		for _, c := range []struct {
			status       int
			method, path string
			body         string
			headers      []string
		}{
			{200, "GET", "/records", "", []string{"Accept", "*/*"}},
			{200, "GET", "/", "", []string{"Accept", "text/html, Application/External.DNS.Webhook+JSON; version=1"}},
			{406, "GET", "/", "", []string{"Accept", "application/json"}},
			{406, "GET", "/records", "", []string{"Accept", "application/external.dns.webhook+json;version=2"}},
			{415, "POST", "/records", "{}", []string{"Content-Type", "application/json"}},
			{415, "POST", "/adjustendpoints", "[]", nil},
			{204, "POST", "/records", "{}", ours},
			{200, "POST", "/adjustendpoints", "null", ours},
			{400, "POST", "/records", `{"create":[`, ours},
			{400, "POST", "/records", "{} {}", ours},
			{400, "POST", "/records", "", ours},
			{400, "POST", "/adjustendpoints", "{}", ours},
			{400, "POST", "/adjustendpoints", "[1]", ours},
			{503, "POST", "/records", large, ours},
			{503, "POST", "/adjustendpoints", large, append(ours, "Transfer-Encoding", "chunked")},
			{405, "DELETE", "/records", "", nil},
			{415, "POST", "/debug/approve-deletes", "{}", []string{"Content-Type", "text/plain"}},
		} {
			require.Equal(t, c.status, send(h, c.method, c.path, c.body, c.headers...).Code, "%+v", c)
		}
	})
}

func TestTheHealthAddressShowsNoNamesAndWritesNothing(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.seed("secret", 1, "a")
		b := w.sidecar("b")
		require.Equal(t, http.StatusServiceUnavailable, get(b.Health(), "/readyz").Code)
		b.settle(many("secret", 1, ip2)...)
		require.NotContains(t, get(b.Health(), "/metrics").Body.String(), "example.com")
		require.Positive(t, b.metric("last_success_timestamp_seconds", "sync"))
		for _, path := range []string{"/", "/records", "/debug/dump", "/debug/pprof/"} {
			require.Equal(t, http.StatusNotFound, get(b.Health(), path).Code)
		}
	})
}

func TestABadEndpointIsRefusedAlone(t *testing.T) {
	bad := map[string]*endpoint.Endpoint{
		"is null":                        nil,
		"name is empty":                  {},
		"no targets":                     {DNSName: full("x"), RecordType: "A"},
		"not supported":                  ep("x", "WKS", "1"),
		"empty label":                    ep("x..y", "A", ip1),
		"longer than 63":                 ep(strings.Repeat("x", 64), "A", ip1),
		"unprintable":                    ep("x\n\x1b[2J", "A", ip1),
		"not a valid A value":            ep("x", "A", "2001:db8::1"),
		"not a valid MX value":           ep("x", "MX", "mail.example.com"),
		"not a valid SRV value":          ep("x", "SRV", "1 2 70000 a.example.com."),
		"one target":                     ep("x", "CNAME", "a.org|b.org"),
		"apex":                           ep("@", "CNAME", "a.org"),
		"TTL is -1":                      ep("x", "A", ip1, "ttl=-1"),
		"4000 characters":                ep("x", "TXT", strings.Repeat("x", 4001)),
		"Route 53 takes 400":             ep("x", "TXT", strings.Repeat("x|", 400)),
		"reads as an ownership claim":    ep("a-victim", "TXT", claimOf("evil")).WithLabel("owner", "b"),
		`aws-weight is "five"`:           ep("x", "A", ip1, "id=1", "aws/weight=five"),
		"from 0 to 255":                  ep("x", "A", ip1, "id=1", "aws/weight=256"),
		"PRIMARY or SECONDARY":           ep("x", "A", ip1, "id=1", "aws/failover=first"),
		"needs a set identifier":         ep("x", "A", ip1, "aws/weight=1"),
		"no routing policy":              ep("x", "A", ip1, "id=1"),
		"both latency and weighted":      ep("x", "A", ip1, "id=1", "aws/weight=1", "aws/region=eu-west-1"),
		"needs its country":              ep("x", "A", ip1, "id=1", "aws/geolocation-subdivision-code=WA"),
		"a latitude and a longitude":     ep("x", "A", ip1, "id=1", "aws/geoproximity-coordinates=91,0"),
		"exactly one of":                 ep("x", "A", ip1, "id=1", "aws/geoproximity-bias=1"),
		"multi-value routing cannot":     ep("x", "CNAME", "a.org", "id=1", "aws/multi-value-answer="),
		"--aws-alias-zone":               ep("x", "A", "lb.zz-new-1.elb.amazonaws.com", "alias=true"),
		"aws-evaluate-target-health is":  ep("x", "A", elb, "alias=true", "aws/evaluate-target-health=maybe"),
		"set identifier must be at most": ep("x", "A", ip1, "id="+strings.Repeat("x", 129), "aws/weight=1"),
	}
	for cause, endpoint := range bad {
		t.Run(cause, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				b := w.sidecar("b")
				err := b.hook.ApplyChanges(t.Context(), &plan.Changes{Create: append(many("good", 1, ip1), endpoint)})
				requireStatus(t, http.StatusInternalServerError, err)
				b.reports("invalid", cause)
				w.wrote("CREATE a-good00000 claim(b); CREATE good00000 A 192.0.2.1")
				require.Zero(t, b.logged("\x1b"))

				if endpoint != nil && endpoint.DNSName != "" && endpoint.RecordType != "WKS" { // the controller drops those itself
					b.refused("invalid", "", append(many("good", 2, ip1), endpoint)...)
					w.wrote("CREATE a-good00001 claim(b); CREATE good00001 A 192.0.2.1")
				}
			})
		})
	}
}

func TestABadEditLeavesTheLiveRecordAlone(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "CNAME", elb), ep("api", "A", ip1))
		w.Reset()
		for range 3 {
			b.refused("invalid", "five", ep("app", "CNAME", elb, "id=b", "aws/weight=five"), ep("api", "CNAME", "bad..org"))
		}
		w.wrote()
		require.Equal(t, 1, b.logged("msg=problem cause=invalid name=api.example.com"))
	})
}

func TestFlagsThatDisagreeWriteNothing(t *testing.T) {
	for flag, change := range map[string]func(*externaldns.Config){
		"--txt-owner-id":             func(c *externaldns.Config) { c.TXTOwnerID = "c" },
		"--txt-prefix":               func(c *externaldns.Config) { c.TXTPrefix = "x-" },
		"--txt-suffix":               func(c *externaldns.Config) { c.TXTSuffix = "-x" },
		"--txt-wildcard-replacement": func(c *externaldns.Config) { c.TXTWildcardReplacement = "any" },
		"--txt-encrypt-aes-key":      func(c *externaldns.Config) { c.TXTEncryptEnabled, c.TXTEncryptAESKey = true, aesKey },
	} {
		t.Run(flag, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(_ *testing.T, w *world) {
				b := w.sidecar("b")
				b.reconfigure(change)
				b.refused("flag_mismatch", flag, ep("app", "A", ip1), ep("*.app", "A", ip1))
				w.wrote()
			})
		})
	}
}

func TestDryRun(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("old", 1, "b")
		b := w.sidecar("b", "--dry-run")
		b.sync(ep("app", "A", ip1))
		require.Zero(t, w.Requests("", sim.OpChange))
		require.Equal(t, 1, b.logged(`(dry run)" action=create zone=`+w.zone+" name=app.example.com"))
		require.Equal(t, 1, b.logged(`(dry run)" action=delete`))
	})
}

func TestUpsertOnlyNeverDeletes(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.seed("app", 2, "b")
		b := w.sidecar("b", "--policy=upsert-only")
		b.sync(many("app", 1, ip2)...)
		b.refused("blocked", "--policy=sync", ep("app00001", "CNAME", "x.org"))
		w.holds("app00000 A 192.0.2.2", "a-app00000 claim(b)", "app00001 A 192.0.2.1", "a-app00001 claim(b)")
	})
}

func TestAnotherRegistryGetsAPlainProvider(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("", "--registry=noop")
		b.settle(ep("app", "A", ip1), ep("note", "TXT", claimOf("x")))
		b.settle(ep("app", "A", ip2))
		w.holds("app A 192.0.2.2")
		requireStatus(t, http.StatusInternalServerError, b.create(ep("app", "A", ip3)))

		w.Deny(w.AddZone("example.org"))
		_, err := b.try()
		requireStatus(t, http.StatusServiceUnavailable, err)
	})
}

func TestAnOversizedListNamesTheFilter(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.seed("app", 50, "a")
		b := w.sidecar("b", "--max-body-size=2000")
		_, err := b.try()
		requireStatus(t, http.StatusServiceUnavailable, err)
		b.reports("too_large", "--domain-filter")
		b.restart("--domain-filter=app00001.example.com", "--aws-zone-match-parent")
		b.settle()
	})
}

func TestDump(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.AddZone("example.org")
		w.seed("theirs", 1, "a")
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1, "resource=ingress/shop/app"), ep("app.example.org", "A", ip1))
		dump := func(query string) (d status.Dump) {
			require.NoError(t, json.Unmarshal(get(b.Webhook(), "/debug/dump?"+query).Body.Bytes(), &d))
			return d
		}
		require.Len(t, dump("").Zones, 2)
		byZone := dump("zone=Example.COM.")
		require.Len(t, byZone.Zones, 1)
		require.Len(t, byZone.Decisions, 1)
		require.Equal(t, "a", byZone.Zones[0].Records[1].Owner)
		require.EqualValues(t, "foreign", byZone.Zones[0].Records[1].State)
		require.Positive(t, byZone.Zones[0].AgeSeconds)
		byName := dump("name=APP.example.com.&zone=" + w.zone)
		require.Len(t, byName.Zones[0].Records, 1)
		require.Equal(t, "ingress/shop/app", byName.Wanted[0].Resource)
		require.EqualValues(t, "create", byName.Decisions[0].Action)
	})
}
