package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

func (z zone) canHold(s record.Set) bool {
	return !slices.ContainsFunc(z, func(o record.Set) bool { return o.Key == s.Key || s.Clashes(o) || s.SharesTTL(o) && s.TTL != o.TTL })
}

// apply makes the changes one by one, and fails where Route 53 would.
func (z zone) apply(changes []record.Change) (zone, error) {
	seen := map[record.Key][]record.Action{}
	for _, c := range transaction.Batch(changes) {
		seen[c.Set.Key] = append(seen[c.Set.Key], c.Action)
		if actions := seen[c.Set.Key]; len(actions) > 1 && !slices.Equal(actions, []record.Action{record.Delete, record.Create}) {
			return nil, fmt.Errorf("%s is changed twice", c.Set.Key)
		}
		if old, _ := record.Find(z, c.Set.Key); c.Action == record.Delete && !old.Same(c.Set) {
			return nil, fmt.Errorf("%s does not match", c)
		}
		if c.Action != record.Create {
			z = record.Without(z, c.Set.Key)
		}
		if c.Action == record.Delete {
			continue
		}
		if !z.canHold(c.Set) || (c.Set.Alias == nil) == (len(c.Set.Values) == 0) || (c.Set.ID == "") != (c.Set.Routing == nil) {
			return nil, fmt.Errorf("the zone cannot take %s", c)
		}
		z = append(slices.Clone(z), c.Set)
	}
	return z, nil
}

func (z zone) after(t *testing.T, changes []record.Change) zone {
	t.Helper()
	next, err := z.apply(changes)
	require.NoError(t, err)
	return next
}

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, items ...T) T { return items[d.IntN(len(items))] }

func (d dice) routed(s record.Set) record.Set {
	if s.ID = oneOf(d, "", "", "", "x", "y"); s.ID != "" {
		s.Routing = oneOf(d, &record.Routing{Policy: record.Weighted, Weight: 1}, &record.Routing{Policy: record.Weighted, Weight: 2},
			&record.Routing{Policy: record.Latency, Origin: record.Origin{Region: "eu-west-1"}},
			&record.Routing{Policy: record.Failover, Origin: record.Origin{Role: "SECONDARY"}})
	}
	if s.Alias == nil {
		s.TTL = oneOf[int64](d, 300, 300, 60)
	}
	return s
}

func (d dice) record() record.Set {
	return d.routed(oneOf(d, append([]record.Set{set("app", record.TXT, `"text"`), alias(record.TXT, "other")}, known...)...))
}

// zone holds records at app and at the names of its claims, and claims of every kind.
func (d dice) zone() (z zone) {
	for range d.IntN(9) {
		s, name := d.record(), oneOf(d, "app", "a-app", "a-app", "cname-app", "aaaa-app", "mx-app", "txt-app", "own.a-app", "own.cname-app", "own.app")
		switch d.IntN(8) {
		case 0:
			s.Name = name + ".example.com"
		case 1, 2, 3, 4:
			of := oneOf(d, append(z.At(app), s)...)
			s = lock(name, oneOf(d, "a", "b", "b"), oneOf(d, "resource=x", writtenFor(of, oneOf(d, "", "", "T", "D", "L", "S")), "released=2100-01-01T00:00:00Z", "cluster=pending"))
			s.ID, s.Routing = of.ID, of.Routing
		}
		if z.canHold(s) {
			z = append(z, s)
		}
	}
	return z
}

func (d dice) request(z zone) Sync {
	q := put()
	for range d.IntN(3) {
		if s := d.record(); !q.puts(s.Key) && (s.Alias == nil || s.IsAddress()) { // no endpoint becomes a TXT alias
			q.Put = append(q.Put, Want{Set: s, New: oneOf(d, true, false), AnyTTL: oneOf(d, true, false), ClaimType: oneOf(d, "", s.Type)})
		}
	}
	for _, s := range append(z.At(app), d.record()) {
		if d.IntN(2) == 0 && !q.puts(s.Key) && !slices.Contains(q.Drop, s.Key) {
			q = q.drop(s)
		}
	}
	return q
}

// On a true view, Route 53 accepts every plan, and none touches a record that the rules give us no right to.
func TestPlansForRandomZones(t *testing.T) {
	const seeds = 5000
	wrote := 0
	for seed := range uint64(seeds) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		z := d.zone()
		q := d.request(z)
		bold := oneOf(d, nil, nil, fromA, remembered, adopt(AdoptAlways), adopt(AdoptMatching))
		r := newRules(bold, oneOf(d, nil, nil, withGrace, inCluster, policy(PolicyCreateOnly), policy(PolicyUpsertOnly)))
		if d.IntN(2) == 0 {
			r.Naming = oneOf(d, r.Naming.Also("own.", ""), claim.NewNaming("own.", "", "").Also("", "").Also("", "-x"))
		}
		plan := r.ask(z, q)
		if d.IntN(4) == 0 {
			plan = r.askLeanly(z, q)
		}
		for step := 0; len(plan.Changes) > 0; step++ {
			next, err := z.apply(plan.Changes)
			if err != nil || step > 3 {
				t.Errorf("seed %d, step %d: %v\nzone %s\nplan %s", seed, step, err, z, plan.Changes)
				break
			}
			for _, s := range r.Records(z, app) {
				st := r.Judge(z, s)
				if kept, _ := record.Find(r.Records(next, app), s.Key); bold == nil && !st.State.IsOurs() && st.Claim.Released.IsZero() && !kept.Same(s) {
					t.Errorf("seed %d: %s is not ours\nzone %s\nplan %s", seed, s.Key, z, plan.Changes)
				}
			}
			then := slices.Concat(plan.Tidy, plan.Next)
			if wrote++; len(then) == 0 {
				break
			}
			z, plan = next, r.Decide(next, then[len(then)-1], now)
		}
	}
	require.Greater(t, wrote, seeds/5, "too few plans write anything")
}

func (z zone) String() (text string) {
	for _, s := range z {
		text += "\n  " + s.String() + " " + s.Data()
	}
	return text
}
