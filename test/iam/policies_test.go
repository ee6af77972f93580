package iam

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// setup is a way to give a pod its rights, as docs/iam.md describes it.
type setup func(*testing.T, policies) *world

var setups = map[string]setup{
	"the sidecar": func(t *testing.T, p policies) *world {
		w := newWorld(t)
		w.attach(podRole, p.sidecar)
		return w
	},
	"limited names": limited,
	"tags": func(t *testing.T, p policies) *world {
		w := newWorld(t, sim.Tag("team", "edge"))
		w.AddZone("example.org")
		w.attach(podRole, p.sidecar, p.tags)
		w.set("AWS_ZONE_TAGS", "team=edge")
		return w
	},
	"assumed role": func(t *testing.T, p policies) *world { return chained(t, p, "AWS_ASSUME_ROLE", dnsRole) },
	"zone role":    func(t *testing.T, p policies) *world { return chained(t, p, "AWS_ZONE_ROLE", "example.com="+dnsRole) },
}

func limited(t *testing.T, p policies) *world {
	w := newWorld(t)
	w.attach(podRole, p.readOnly, p.limited)
	w.domain = "shop.example.com"
	w.set("DOMAIN_FILTER", w.domain)
	w.set("AWS_ZONE_MATCH_PARENT", "true")
	return w
}

// chained is a pod under EKS Pod Identity, and a zone in another account.
func chained(t *testing.T, p policies, variable, value string) *world {
	w := newWorld(t, sim.Account("222222222222", dnsRole))
	w.TagSession(podRole)
	w.attach(podRole, p.pod)
	w.attach(dnsRole, p.sidecar)
	require.NoError(t, w.Trust(dnsRole, p.trust))
	w.set(variable, value)
	return w
}

var preflight = []string{"preflight", "--zone=" + zoneID, "--deletion-guard-window=1h", "--yes"}

func TestEachWorkflowUnderEachPolicy(t *testing.T) {
	p := documented(t)
	for name, setup := range setups {
		for workflow, run := range workflows {
			t.Run(name+"/"+workflow, func(t *testing.T) {
				t.Parallel()
				w := setup(t, p)
				run(t, w)
				require.Empty(t, w.Denials())
			})
		}
		t.Run(name+"/preflight", func(t *testing.T) {
			t.Parallel()
			w := setup(t, p)
			require.NotContains(t, w.run(0, preflight...), "unseen")
			require.NotEmpty(t, w.Commits())
			require.Empty(t, w.contents())
		})
	}
}

func TestReadingOnly(t *testing.T) {
	w := newWorld(t)
	w.attach(podRole, documented(t).readOnly)
	w.Put(zoneID, w.address("ours"), w.claim("a-ours", "blue"), w.address("bare"), w.claim("a-gone", "blue"))
	require.Contains(t, w.run(1, "doctor"), "orphan")
	for plan, name := range map[string]string{"transfer --from=blue --to=green --new-owner": "ours", "adopt": "bare", "disown": "ours", "prune": "gone", "pin": "ours"} {
		require.Contains(t, w.run(0, append(strings.Fields(plan), "*")...), w.name(name))
		require.Contains(t, w.run(0, append(strings.Fields(plan), "*", "--yes", "--dry-run")...), w.name(name))
	}
	require.Contains(t, w.run(0, "preflight", "--zone="+zoneID), "add --yes")
	c := w.start("--dry-run", "--deletion-guard-window=1h")
	c.syncUntil(func(t *assert.CollectT) {
		assert.Contains(t, c.Log(), w.name("new"))
		assert.Contains(t, c.Log(), w.name("ours"))
	}, w.want("new", "A", ip1))
	require.NoError(t, c.Stop())
	require.Empty(t, w.Denials())

	require.Contains(t, w.run(1, preflight...), "Not passed: delete.")
}

// The page says that these are needed, and when.
func TestWhatHappensWithoutAPart(t *testing.T) {
	const tagSession = `, "sts:TagSession"`
	for _, c := range []struct {
		setup, fails string
		trim         func(*policies)
	}{
		{"assumed role", "assume-role", func(p *policies) { p.pod = without(t, p.pod, tagSession) }},
		{"zone role", "assume-role", func(p *policies) { p.trust = without(t, p.trust, tagSession) }},
		{"zone role", "list-zones", func(p *policies) { p.pod = without(t, p.pod, "ListHostedZones") }},
		{"assumed role", "", func(p *policies) { p.pod = without(t, p.pod, "ListHostedZones") }},
		{"tags", "list-tags", func(p *policies) { p.tags = strings.Replace(p.tags, "*", zoneID, 1) }},
		{"limited names", "fallback-claims", func(p *policies) { p.limited = without(t, p.limited, ` "_claim-*.example.com",`) }},
	} {
		t.Run(c.setup+"/"+c.fails, func(t *testing.T) {
			p := documented(t)
			c.trim(&p)
			if w := setups[c.setup](t, p); c.fails == "" {
				w.run(0, preflight...)
			} else {
				require.Contains(t, w.run(1, preflight...), "Not passed: "+c.fails+".")
			}
		})
	}
}

func TestAnUntaggedSessionNeedsNoTagSession(t *testing.T) {
	p, w := documented(t), newWorld(t, sim.Account("222222222222", dnsRole))
	w.attach(podRole, without(t, p.pod, `, "sts:TagSession"`))
	w.attach(dnsRole, p.sidecar)
	require.NoError(t, w.Trust(dnsRole, without(t, p.trust, `, "sts:TagSession"`)))
	w.run(0, "doctor", "--aws-assume-role="+dnsRole)
}

// The page says that this is the one place where a denial is expected.
func TestAnOldOrphanGoesThoughItsOtherTypesCannotBeAskedAbout(t *testing.T) {
	w := limited(t, documented(t))
	w.Put(zoneID, w.claim("gone", "blue"))
	w.run(0, "prune", "--yes", w.name("*"))
	require.Empty(t, w.contents())
	require.NotEmpty(t, w.Denials())
}
