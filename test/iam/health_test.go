package iam

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestHealthChecksUnderTheirPolicy(t *testing.T) {
	p := documented(t)
	for name, setup := range setups {
		if name == "tags" { // its other zone is the denial that the page announces
			continue
		}
		checked := func(t *testing.T) *world {
			w := setup(t, p)
			w.attach(podRole, p.checks)
			w.attach(dnsRole, p.checks)
			w.set("CLUSTER_WEIGHT", "90")
			w.set("HEALTH_CHECK_ANNOTATION_LIMIT", "2")
			return w
		}
		t.Run(name+"/preflight", func(t *testing.T) {
			t.Parallel()
			require.Contains(t, checked(t).run(0, preflight...), "health-check-reference")
		})
		t.Run(name+"/from the first check to undo", func(t *testing.T) {
			t.Parallel()
			w := checked(t)
			c := w.start("--zone-rescan-interval=100ms")
			for _, host := range []string{"one.example.net", "two.example.net"} {
				c.syncUntil(func(t *assert.CollectT) {
					if checks := w.HealthChecks(); assert.Len(t, checks, 1) {
						assert.Equal(t, host, *checks[0].Config.FullyQualifiedDomainName)
					}
				}, harness.Endpoint(w.name("app"), "A", ip1, "webhook/health-check=https://"+host))
			}
			c.Kill()
			w.Put(zoneID, sim.Weighted(w.address("app"), "green", 10), sim.Weighted(w.claim("a-app", "green"), "green", 10))
			w.run(0, "drain", "--from=blue", "--yes", w.name("*"))
			w.run(0, "retire", "--from=blue", "--yes", "*")
			require.Empty(t, w.HealthChecks())
			w.run(0, "undo", "--since=1m", "--yes", w.name("app"))
			require.Empty(t, w.Denials())
		})
	}
}
