package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

func ofOwnerB(s record.Set) Version { return Version{&s, &claim.Claim{Owner: "b"}} }

func wasDeleted(s record.Set) Past { return Past{Key: s.Key, Was: ofOwnerB(s), Left: []Version{{}}} }

func wasUpdated(from, to record.Set) Past {
	return Past{Key: from.Key, Was: ofOwnerB(from), Left: []Version{ofOwnerB(to)}}
}

func wasCreated(s record.Set) Past {
	return Past{Key: s.Key, Left: []Version{ofOwnerB(s)}, Created: true}
}

// operatorRules are a command's, which has no owner of its own.
func operatorRules() *Rules { return newRules(func(r *Rules) { r.Owner = "" }) }

func TestUndo(t *testing.T) {
	one, two, three := set("app", record.A, ip1), set("app", record.A, ip2), set("app", record.A, ip3)
	cname, text := set("app", record.CNAME, "x.example.net"), set("app", record.TXT, `"v=spf1"`)
	a, aaaa, movedA := alias(record.A, "old.example.net"), alias(record.AAAA, "old.example.net"), alias(record.A, "new.example.net")
	claimOf := func(s record.Set, flags string, labels ...string) record.Set {
		return lock(strings.ToLower(s.Type)+"-app", "b", append(labels, writtenFor(s, flags))...)
	}
	const released = "released=2026-01-01T01:00:00Z"
	for name, c := range map[string]struct {
		zone
		pasts []Past
		want  string
	}{
		"deleted": {nil, []Past{wasDeleted(one)}, "create: +a-app(b 192.0.2.1 pinned) +A 192.0.2.1"},
		"deleted while protected, held and released": {nil, []Past{{Key: one.Key, Left: []Version{{}}, Was: Version{&one, &claim.Claim{Owner: "b", Cluster: "one", Protected: true, Hold: "h1", Released: now}}}},
			"create: +a-app(b/one 192.0.2.1 protected pinned) +A 192.0.2.1"},
		"updated": {zone{two, claimOf(two, "P.h1", released)}, []Past{wasUpdated(one, two)},
			"update: -a-app(b 192.0.2.2 released protected h1) +a-app(b 192.0.2.1 protected pinned h1) -A 192.0.2.2 +A 192.0.2.1"},
		"released": {zone{one, claimOf(one, "", released)}, []Past{wasUpdated(one, one)}, "pin: -a-app(b 192.0.2.1 released) +a-app(b 192.0.2.1 pinned)"},
		"replaced": {zone{cname, claimOf(cname, "")}, []Past{wasDeleted(one), wasCreated(cname)},
			"delete, create: +a-app(b 192.0.2.1 pinned) +A 192.0.2.1 -CNAME x.example.net -cname-app(b x.example.net)"},
		"beside a new record": {zone{text, claimOf(text, "")}, []Past{wasDeleted(one), wasCreated(text)}, "create: +a-app(b 192.0.2.1 pinned) +A 192.0.2.1"},
		"with no claim":       {zone{two}, []Past{{Key: one.Key, Was: Version{Set: &one}, Left: []Version{{Set: &two}}}}, "update: -A 192.0.2.2 +A 192.0.2.1"},
		"replaced, with no claim": {zone{cname}, []Past{{Key: one.Key, Was: Version{Set: &one}, Left: []Version{{}}}, {Key: cname.Key, Left: []Version{{Set: &cname}}, Created: true}},
			"delete, create: +A 192.0.2.1 -CNAME x.example.net"},

		"back already":             {zone{one, claimOf(one, "")}, []Past{wasDeleted(one)}, "keep:"},
		"released by a new holder": {zone{one, lock("a-app", "c", released)}, []Past{wasUpdated(one, one)}, "keep:"},

		"edited since":                {zone{three, claimOf(two, "")}, []Past{wasUpdated(one, two)}, "refuse foreign:"},
		"taken since":                 {zone{two, lock("a-app", "c")}, []Past{wasUpdated(one, two)}, "refuse foreign:"},
		"stamped by a twin since":     {zone{two, claimOf(two, "", "cluster=two")}, []Past{wasUpdated(one, two)}, "refuse foreign:"},
		"disowned since":              {zone{two}, []Past{wasUpdated(one, two)}, "refuse foreign:"},
		"deleted since":               {nil, []Past{wasUpdated(one, two)}, "refuse foreign:"},
		"made anew since":             {zone{two, lock("a-app", "c")}, []Past{wasDeleted(one)}, "refuse foreign:"},
		"a stranger in the way":       {zone{cname}, []Past{wasDeleted(one)}, "refuse blocked:"},
		"an old record in the way":    {zone{cname, claimOf(cname, "")}, []Past{wasDeleted(one), {Key: cname.Key, Left: []Version{ofOwnerB(cname)}}}, "refuse blocked:"},
		"its replacement taken since": {zone{cname, lock("cname-app", "c")}, []Past{wasDeleted(one), wasCreated(cname)}, "refuse blocked:"},
		"half an alias taken since":   {zone{movedA, lock("a-app", "c")}, []Past{wasUpdated(a, movedA), wasDeleted(aaaa)}, "refuse foreign, refuse foreign:"},
		"a refusal beside a success": {zone{three}, []Past{wasUpdated(one, two), wasDeleted(text)},
			`refuse foreign, create: +TXT "v=spf1" +txt-app(b "v=spf1" pinned)`},
	} {
		t.Run(name, func(t *testing.T) {
			plan := operatorRules().ask(c.zone, Undoing{Pasts: c.pasts})
			require.Equal(t, c.want, spell(plan, one, two, cname, text))
			require.Empty(t, operatorRules().ask(c.landed(plan), Undoing{Pasts: c.pasts}).Changes, "a second run")
		})
	}
}

func TestUndoDoesNotAdviseRemovingASibling(t *testing.T) {
	ours, theirs := set("app", record.A, ip1), set("app", record.A, ip2)
	ours.ID, theirs.ID, theirs.TTL, ours.Routing = "b", "c", 60, &record.Routing{Policy: record.Weighted}
	theirs.Routing = ours.Routing
	plan := operatorRules().ask(zone{theirs}, Undoing{Pasts: []Past{wasDeleted(ours)}})
	require.Equal(t, "refuse blocked:", spell(plan))
	require.Contains(t, plan.Outcomes[0].Reason, "give both the same TTL")
}

func TestUndoKeepsTheClaimThatSharesATXTSet(t *testing.T) {
	r, a, text := operatorRules(), set("app", record.A, ip1), set("app", record.TXT, `"v=spf1"`)
	z := zone{a, lock("app", "b")}
	z = z.landed(r.ask(z, Undoing{Pasts: []Past{wasDeleted(text)}}))
	require.Equal(t, []record.Set{a, text}, r.Records(z, app))
	require.Equal(t, "b", r.Judge(z, a).Owners())
	require.Equal(t, []bool{false, true}, []bool{r.Judge(z, a).IsPinned(), r.Judge(z, text).IsPinned()})

	require.Equal(t, "refuse foreign:", spell(r.ask(zone{a, lock("app", "c")}, Undoing{Pasts: []Past{wasDeleted(text)}})))
}

// undoAll carries out a plan and its steps, and returns the batches.
func undoAll(r *Rules, z *zone, plan Plan) [][]record.Change {
	*z = z.landed(plan)
	batches := [][]record.Change{plan.Changes}
	for _, q := range slices.Concat(plan.Tidy, plan.Next) {
		batches = append(batches, undoAll(r, z, r.Decide(*z, q, now))...)
	}
	return batches
}

func TestUndoAnchorsWhatItDeletes(t *testing.T) {
	r, cname, a := operatorRules(), set("app", record.CNAME, "x.example.net"), alias(record.A, "new.example.net")
	z := zone{a, lock("a-app", "b", writtenFor(a, claim.FlagDoubled))} // a stale read may hide its cname- claim
	batches := undoAll(r, &z, r.ask(z, Undoing{Pasts: []Past{wasDeleted(cname), wasCreated(a)}}))
	require.Len(t, batches, 2)
	require.Contains(t, spell(Plan{Changes: batches[0]}), "+cname-app(b")
	require.Equal(t, []record.Set{cname}, r.Records(z, app))
	require.True(t, r.Judge(z, cname).IsPinned())
}

func TestUndoSplitsMembersThatDoNotFit(t *testing.T) {
	members := func(ttl int64) (z zone, pasts []Past) {
		for i := range 100 {
			old := set("app", record.A, ip1)
			old.ID, old.Routing = fmt.Sprint("m", i), &record.Routing{Policy: record.Weighted, Weight: 1}
			moved, claim := old, lock("a-app", "b", "resource=ingress/shop/"+strings.Repeat("x", 120))
			moved.Values, moved.TTL, claim.ID, claim.Routing = []string{ip2}, ttl, old.ID, old.Routing
			z, pasts = append(z, moved, claim), append(pasts, wasUpdated(old, moved))
		}
		return z, pasts
	}
	r := operatorRules()
	z, pasts := members(record.DefaultTTL)
	batches := undoAll(r, &z, r.ask(z, Undoing{Pasts: pasts}))
	require.Greater(t, len(batches), 1)
	require.True(t, all(batches, transaction.Fits))
	require.Len(t, only(r.Records(z, app), func(s record.Set) bool { return s.Values[0] == ip1 && r.Judge(z, s).IsPinned() }), 100)

	z, pasts = members(60) // they share their TTL, so they change together or not at all
	plan := r.ask(z, Undoing{Pasts: pasts})
	require.False(t, transaction.Fits(plan.Changes))
	require.False(t, slices.ContainsFunc(plan.Outcomes, func(o Outcome) bool { return o.Action != Update }))
}
