package preflight_test

import (
	"strings"
	"testing"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/preflight"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

var denial = sim.Fault{Err: &smithy.GenericAPIError{Code: "AccessDenied", Message: "User: " + caller + " may not use hostedzone/" + zoneID + "\x1b[2J"}}

func TestEachRightFailsWhenItAloneIsDenied(t *testing.T) {
	restrict := func(p sim.Policy) func(*world) { return func(w *world) { w.Restrict(caller, p) } }
	deny := func(m sim.Match) func(*world) { return func(w *world) { w.Inject(m, denial) } }
	names := func(patterns ...string) func(*world) { return restrict(sim.Policy{Names: patterns}) }
	denyOwn := func(w *world) {
		w.Intercept(func(c sim.Call) sim.Fault {
			for _, change := range c.Changes {
				if strings.HasPrefix(*change.ResourceRecordSet.Name, "own.") {
					return denial
				}
			}
			return sim.Fault{}
		})
	}
	for _, c := range []struct {
		right, flags, fix string
		upset             func(*world)
	}{
		{"list-zones", "", "route53:ListHostedZones", deny(sim.Match{Op: sim.OpListZones})},
		{"list-zones", "--aws-zone-role=ZFAR=" + role, "for each role", deny(sim.Match{Op: sim.OpListZones, Actor: role})},
		{"zone-roles", "--aws-zone-role=ZHUSH1=" + role, "the account that has the zone", func(*world) {}},
		{"list-tags", "--aws-zone-tags=team=hush", "route53:ListTagsForResources", deny(sim.Match{Op: sim.OpListTags})},
		{"list-sets", "", "route53:ListResourceRecordSets", deny(sim.Match{Op: sim.OpListSets})},
		{"list-sets", "--aws-zone-role=far.hush.example=" + role, "--zone-id-filter", deny(sim.Match{ZoneID: "ZFAR"})},
		{"delete", "", "the action DELETE", restrict(sim.Policy{Actions: []string{"CREATE", "UPSERT"}})},
		{"delete", "", "--under", names("*.shop.hush.example")},
		{"create", "", "the action CREATE", restrict(sim.Policy{Actions: []string{"DELETE", "UPSERT"}})},
		{"upsert", "", "the action UPSERT", restrict(sim.Policy{Actions: []string{"CREATE", "DELETE"}})},
		{"record-types", "", "IAM denied AAAA", restrict(sim.Policy{Types: []string{"A", "CNAME", "TXT"}})},
		{"claims", "--txt-prefix=own.", "the names of claims", denyOwn},
		{"other-claims", "--also-txt-suffix=-old --also-txt-prefix=own.", "those claims too", denyOwn},
		{"fallback-claims", "", "_claim-*.ZONE", names("*.preflight-*")},
	} {
		t.Run(c.right, func(t *testing.T) {
			inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
				w.AddZone("far."+zoneName, sim.ID("ZFAR"), sim.Account("210987654321", role))
				c.upset(w)
				o := w.runClean(strings.Fields(c.flags)...)
				require.NoError(t, o.err)
				require.Equal(t, []string{c.right}, o.with(preflight.Failed), o.text)
				require.False(t, o.OK())
				require.Contains(t, o.text, c.fix)
				require.NotContains(t, o.text, "\x1b")
			}, sim.Tag("team", "hush"))
		})
	}
}

func TestARightThatTheSettingsDoNotNeedIsNotDemanded(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		w.Inject(sim.Match{Op: sim.OpListTags}, denial)
		w.Deny(w.AddZone("other.example"))
		w.Restrict(caller, sim.Policy{Names: []string{"*.preflight-*"}, Types: []string{"A", "TXT"}})
		w.adjust = func(o *preflight.Options) { o.Claims, o.Types = false, []string{"a"} }
		o := w.runClean("--domain-filter=" + zoneName)
		o.passes(t)
		require.Equal(t, []string{"not tried with CNAME, which IAM denies"}, o.check("create-proves-absence").Details)
		require.Equal(t, []string{"FoldHostCase", "CanonicalIPv6", "DotOnlyEditStored"}, o.with(preflight.Unseen))
	})
}

func TestAnAssumptionThatIAMKeepsFromBeingCheckedDoesNotPass(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		w.Intercept(func(c sim.Call) sim.Fault {
			if len(c.Changes) > 0 && strings.Contains(*c.Changes[0].ResourceRecordSet.Name, ".exact-delete.") {
				return denial
			}
			return sim.Fault{}
		})
		o := w.runClean()
		require.Equal(t, []string{"exact-delete"}, o.with(preflight.Skipped))
		require.False(t, o.OK())

		w.Restrict(caller, sim.Policy{Types: []string{"A", "AAAA", "CNAME"}})
		o = w.runClean()
		require.Contains(t, o.text, "IAM denied TXT")
		require.Contains(t, o.text, "No assumption was checked.")
	})
}

func TestAZoneWithARoleIsWrittenThroughThatRole(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		w.runClean("--aws-zone-role=" + zoneName + "=" + role).passes(t)
		require.Zero(t, w.Requests(caller, sim.OpChange))
		require.NotZero(t, w.Requests(role, sim.OpChange))
	})
}

func TestNothingIsMadeThatCouldNotBeDeleted(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		w.Intercept(func(c sim.Call) sim.Fault {
			for _, change := range c.Changes {
				if change.Action == "DELETE" && strings.HasPrefix(*change.ResourceRecordSet.Name, "_") {
					return denial
				}
			}
			return sim.Fault{}
		})
		require.Equal(t, []string{"fallback-claims"}, w.runClean().with(preflight.Failed))
	})
}
