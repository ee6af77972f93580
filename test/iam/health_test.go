package iam

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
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
			w.Before(sim.Match{Op: sim.OpCheckStatus}, func() {
				for _, c := range w.HealthChecks() {
					w.SetHealth(c.ID, true)
				}
			})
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
			w.run(0, "undo", "--since=1m", "--action=drain,retire", "--yes", w.name("app"))
			require.Empty(t, w.Denials())
		})
	}
}

func TestThePolicyOfTheLastReleaseStillWorks(t *testing.T) {
	p := documented(t)
	w := newWorld(t)
	w.attach(podRole, p.sidecar, without(t, p.checks, `, "route53:GetHealthCheckStatus"`))
	w.set("CLUSTER_WEIGHT", "90")
	w.set("HEALTH_CHECK_ANNOTATION_LIMIT", "2")
	require.Contains(t, w.run(0, preflight...), "route53:GetHealthCheckStatus")
	c := w.start("--zone-rescan-interval=100ms")
	for _, host := range []string{"one.example.net", "two.example.net"} {
		require.EventuallyWithT(t, func(collect *assert.CollectT) {
			_, _ = c.Sync(t.Context(), harness.Endpoint(w.name("app"), "A", ip1, "webhook/health-check=https://"+host))
			set, _ := w.Get(zoneID, w.name("app"), "A", "blue")
			if checks := w.HealthChecks(); assert.Len(collect, checks, 1) {
				assert.Equal(collect, host, *checks[0].Config.FullyQualifiedDomainName)
				assert.Equal(collect, &checks[0].ID, set.HealthCheckId)
			}
		}, process.Patience, 20*time.Millisecond)
	}
	require.Contains(t, w.run(0, "status"), "route53:GetHealthCheckStatus")
}
