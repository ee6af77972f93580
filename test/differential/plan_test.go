package differential

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/rehearsal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func (w *world) outside(objects objects) sidecar.World {
	return sidecar.World{
		Connect: func(context.Context, route53.Identity) (route53.API, error) { return w.Client(owner), nil },
		Objects: objects,
	}
}

// records reads the zones afresh.
func (w *world) records() map[record.Place]status.RecordDump {
	s, err := sidecar.New(w.t.Context(), w.flags, w.outside(nil))
	require.NoError(w.t, err)
	defer s.Close()
	require.NoError(w.t, s.Store.Sync(w.t.Context()))
	all := map[record.Place]status.RecordDump{}
	for _, z := range s.Provider.Dump(status.DumpFilter{}).Zones {
		for _, r := range z.Records {
			all[r.In(z.ID)] = r
		}
	}
	return all
}

func (w *world) plan(wanted []*endpoint.Endpoint) rehearsal.Report {
	c := &cluster{w: w, driver: recovered, objects: objects{}}
	r, err := rehearsal.New(w.t.Context(), w.flags, w.outside(c.objects))
	require.NoError(w.t, err)
	defer r.Close()
	c.Controller, err = harness.NewController(w.controllerConfig(), &harness.Webhook{Handler: r})
	require.NoError(w.t, err)
	_, err = c.sync(wanted...)
	require.NoError(w.t, err)
	report, err := r.Finish(w.t.Context())
	require.NoError(w.t, err)
	return report
}

func spellChange(at record.Place, old, next *record.Set) string {
	texts := []string{at.Zone, at.String(), "-", "-"}
	for i, s := range []*record.Set{old, next} {
		if s != nil {
			texts[2+i] = fmt.Sprint(s.Fingerprint(), " ", s.Data())
		}
	}
	return strings.Join(texts, " | ")
}

func isReleased(r status.RecordDump) bool {
	return len(r.Claims) > 0 && !r.Claims[0].Claims[0].Released.IsZero()
}

// changesBetween spells the records whose value, owner or release differs.
func changesBetween(before, after map[record.Place]status.RecordDump) (changes []string) {
	for at, was := range before {
		switch now, exists := after[at]; {
		case !exists:
			changes = append(changes, spellChange(at, &was.Set, nil))
		case !was.Same(now.Set) || was.Owner != now.Owner || isReleased(now) && !isReleased(was):
			changes = append(changes, spellChange(at, &was.Set, &now.Set))
		}
	}
	for at, now := range after {
		if _, existed := before[at]; !existed {
			changes = append(changes, spellChange(at, nil, &now.Set))
		}
	}
	return changes
}

func spellFaults(problems []status.Problem) (faults []string) {
	for _, p := range problems {
		if p.Cause.IsFault() && p.Cause != plan.CauseHeld {
			faults = append(faults, fmt.Sprint(p.Cause, " ", p.Zone, " ", p.Key))
		}
	}
	return faults
}

// drawZones sends some endpoints to one zone, and gives some a twin in the other.
func drawZones(t *rapid.T, wanted []*endpoint.Endpoint) (out []*endpoint.Endpoint) {
	for _, ep := range wanted {
		ep = ep.DeepCopy()
		out = append(out, ep)
		if ep.SetIdentifier != "" || strings.Contains(ep.DNSName, ".sub.") {
			continue
		}
		switch pick(t, "zone", "", "", "one", "two") {
		case "two":
			twin := harness.Endpoint(ep.DNSName, "A", "10.0.0.1", "resource=service/shop/inner", "webhook/aws-hosted-zone-id="+privateZone)
			out = append(out, twin)
			fallthrough
		case "one":
			ep.SetProviderSpecificProperty("webhook/aws-hosted-zone-id", publicZone)
		}
	}
	return out
}

// The zones have records of ours, of another owner and of nobody. A sidecar
// that starts after the plan changes, holds and refuses just what that has listed.
func TestSoakASidecarDoesAsPlanned(t *testing.T) {
	seen := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s := drawSetup(t)
			s.Flags = append(s.Flags, strings.Fields(pick(t, "flags", "", "", "--adopt=always", "--take-over-from=red",
				"--delete-grace=1h", "--deletion-guard-names=0 --deletion-guard-percent=10", "--policy=upsert-only"))...)
			w := newWorld(t, s)
			newWishes := func() *wishes {
				fresh := &wishes{setup: s, shapes: map[string]shape{}, endpoints: map[string][]*endpoint.Endpoint{}}
				fresh.change(t)
				return fresh
			}
			w.Put(publicZone, sim.Set(pick(t, "by hand", names[:3]...), "A", 300, "203.0.113.1"))
			red := w.start(inTree)
			red.Config.TXTOwnerID = "red"
			p, err := harness.InTree(t.Context(), red.Config, w.Client("red"))
			require.NoError(t, err)
			red.Controller, err = harness.NewController(red.Config, p)
			require.NoError(t, err)
			_, _ = red.sync(newWishes().list()[2:]...)
			wishes := newWishes()
			_, _ = w.start(inTree).sync(wishes.list()...)

			for range 3 {
				wishes.change(t)
				wanted := wishes.list()
				if s.SplitHorizon {
					wanted = drawZones(t, wanted)
				}
				before := w.records()
				w.Reset()
				report := w.plan(wanted)
				require.Empty(t, w.Batches(), "a plan sends nothing")

				c := w.start(recovered)
				for range 5 {
					_, _ = c.sync(wanted...)
				}
				var planned, plannedHolds, held []string
				for _, change := range report.Changes {
					planned = append(planned, spellChange(change.In(change.Zone.ID), change.Old, change.New))
					seen[string(change.Action)] = true
				}
				for _, h := range report.Held {
					plannedHolds, seen["held"] = append(plannedHolds, h.Zone+h.String()), true
				}
				after := w.records()
				for at, r := range after {
					if len(plan.Ownership{Deciding: r.Claims}.Holds()) > 0 {
						held = append(held, at.Zone+at.String())
					}
				}
				seen["refused"] = seen["refused"] || len(report.Refused) > 0
				require.ElementsMatch(t, changesBetween(before, after), planned, c.problems())
				require.ElementsMatch(t, held, plannedHolds)
				require.ElementsMatch(t, spellFaults(c.problems()), spellFaults(report.Refused))
				c.stop()
			}
		})
	})
	require.False(t, slices.ContainsFunc([]string{"create", "update", "delete", "release", "take-over", "held", "refused"},
		func(kind string) bool { return !seen[kind] }), "the cases had only %v", seen)
}
