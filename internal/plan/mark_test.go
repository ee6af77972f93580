package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// landed returns the zone with a plan's changes made.
func (z zone) landed(plan Plan) zone {
	for _, c := range plan.Changes {
		if z = record.Without(z, c.Set.Key); c.Action != record.Delete {
			z = append(z, c.Set)
		}
	}
	return z
}

func TestAMarkChangesNothingElseInTheClaim(t *testing.T) {
	a := set("app", record.A, ip1)
	claimed := func(flags string) zone {
		return zone{a, lock("a-app", "b", "cluster=one", "resource=ingress/shop/app", "released=2026-01-01T01:00:00Z", "team=edge", writtenFor(a, flags+".h1234567"))}
	}
	for _, c := range []struct {
		action   Action
		from, to string
	}{{Pin, "", "N"}, {Pin, "P", "PN"}, {Pin, "T", "TN"}, {Unpin, "PN", "P"}, {Unprotect, "PN", "N"}} {
		r, z := newRules(), claimed(c.from)
		plan := r.ask(z, Marking{Of: Owner{ID: "b"}, Action: c.action})
		require.Len(t, plan.Changes, 2, "only the claim is swapped")
		z = z.landed(plan)
		got, want := r.Judge(z, a).Claim, r.Judge(claimed(c.to), a).Claim
		got.Revision, got.Raw = want.Revision, want.Raw
		require.Equal(t, want, got)
		require.Equal(t, "keep:", spell(r.ask(z, Marking{Of: Owner{ID: "b"}, Action: c.action})))
	}
}

func TestAPinHoldsWhateverTheClaimWas(t *testing.T) {
	written, a, aliasA := set("app", record.A, ip2), set("app", record.A, ip1), alias(record.A, "one.example.net")
	for name, c := range map[string]struct {
		zone
		edited bool
	}{
		"an edited record":                 {zone{a, lock("a-app", "b", writtenFor(written, ""))}, true},
		"an edited alias":                  {zone{aliasA, lock("cname-app", "b", writtenFor(written, ""))}, true},
		"an edited record's untyped claim": {zone{a, lock("app", "b", writtenFor(written, ""))}, true},
		"the in-tree provider's claim":     {zone{a, lock("a-app", "b")}, false},
		"an untyped claim":                 {zone{a, lock("app", "b")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r, s := newRules(), c.zone[0]
			z := c.landed(r.ask(c.zone, Marking{Of: Owner{ID: "b"}, Action: Pin}))
			require.Equal(t, "defer pinned:", spell(r.ask(z, put(set("app", record.A, ip3)))))
			require.Equal(t, "defer pinned:", spell(r.ask(z, put().drop(s))))
			st := r.Judge(z.landed(r.ask(z, Marking{Of: Owner{ID: "b"}, Action: Unpin})), s)
			require.Equal(t, []bool{true, false, c.edited}, []bool{st.State.IsOurs(), st.IsPinned(), st.Edited})
		})
	}
}

func TestOnlyTheChosenHoldersRecordsAreMarked(t *testing.T) {
	a := set("app", record.A, ip1)
	require.Equal(t, ":", spell(newRules().ask(zone{a, lock("a-app", "a")}, Marking{Of: Owner{ID: "b"}, Action: Pin})))
	require.Equal(t, ":", spell(newRules().ask(zone{a}, Marking{Of: Owner{ID: "b"}, Action: Pin})))
	require.Equal(t, ":", spell(newRules().ask(zone{a, lock("a-app", "b")}, Marking{Of: Owner{ID: "b"}, Action: Pin, Types: Types{record.TXT}})))
	disputed := zone{alias(record.A, "one.example.net"), lock("a-app", "a"), lock("cname-app", "b")}
	require.Equal(t, "refuse conflict:", spell(newRules().ask(disputed, Marking{Of: Owner{ID: "b"}, Action: Pin})))
}
