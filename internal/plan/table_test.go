package plan

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

var (
	a1, a2, a3 = set("app", record.A, ip1), set("app", record.A, ip2), set("app", record.A, ip3)
	cname      = set("app", record.CNAME, "x.org")
	mx         = set("app", "MX", "10 mail.org")
	lb1, lb2   = alias(record.A, "lb1"), alias(record.A, "lb2")
	lb1v6      = alias(record.AAAA, "lb1")
	known      = []record.Set{a1, a2, a3, cname, mx, lb1, lb2, lb1v6}
)

func TestEachPairThatCanOccurHasOneRow(t *testing.T) {
	for s := absent; s <= gone; s <<= 1 {
		for r := noClaim; r <= unowned; r <<= 1 {
			want := 0
			if (s&present == 0) == (r&(noClaim|orphan) != 0) && (s&(same|differs) == 0 || r&(protected|onHold) == 0) {
				want = 1
			}
			rows := only(table, func(row row) bool { return row.situation&s != 0 && row.right&r != 0 })
			assert.Len(t, rows, want, "situation %b, right %b", s, r)
		}
	}
}

type decision struct {
	name    string
	zone    zone
	rules   func(*Rules)
	request Sync
	want    string
}

func (d decision) decide() Plan { return newRules(d.rules).ask(d.zone, d.request) }

func checkDecisions(t *testing.T, decisions []decision) {
	t.Helper()
	for _, d := range decisions {
		assert.Equal(t, d.want, spell(d.decide(), known...), d.name)
	}
}

func rowCases() []decision {
	const future, past = "released=2100-01-01T00:00:00Z", "released=2000-01-01T00:00:00Z"
	held := func(owner string, labels ...string) zone {
		return zone{a1, lock("a-app", owner, append(labels, writtenFor(a1, ""))...)}
	}
	edited := zone{a3, lock("a-app", "b", writtenFor(a1, ""))}
	dropA, create, labelled := put().drop(a1), put(a2), put(a1)
	create.Put[0].New, labelled.Put[0].Claim.Resource = true, "ingress/a/b"
	approve := func(s record.Set) Sync { q := dropA; q.Approved = []record.Set{s}; return q }
	marked := func(owner, marks string, labels ...string) zone {
		return zone{a1, lock("a-app", owner, append(labels, writtenFor(a1, marks))...)}
	}
	halves := func(marksOfAAAA string) zone {
		return zone{lb1, lb1v6, lock("cname-app", "b", writtenFor(lb1, "")), lock("aaaa-app", "b", writtenFor(lb1v6, marksOfAAAA))}
	}
	hold, protect, newMX := dropA, put(a1), put(mx).drop(a1)
	hold.Stamps, protect.Put[0].Claim.Protected, newMX.Put[0].New = []Stamp{{a1.Key, "h2"}}, true, true
	approveHold := func(id string) Sync { q := dropA; q.ApprovedHolds = []string{id}; return q }
	member := func(id, owner string, weight int64) zone {
		s, l := withWeight(a1, weight), withWeight(lock("a-app", owner, writtenFor(withWeight(a1, weight), "")), weight)
		s.ID, l.ID = id, id
		return zone{s, l}
	}
	blue := member("blue", "b", 90)
	byPolicy := a1
	byPolicy.TrafficPolicy = true
	return []decision{
		{"absent", nil, nil, put(a1), "create: +a-app(b 192.0.2.1) +A 192.0.2.1"},
		{"absent, orphan", zone{lock("a-app", "a")}, nil, put(a1), "create: -a-app(a) +a-app(b 192.0.2.1) +A 192.0.2.1"},

		{"same, ours", held("b"), nil, put(a1), "keep:"},
		{"same, outdated", held("b"), nil, labelled, "update: -a-app(b 192.0.2.1) +a-app(b 192.0.2.1)"},
		{"same, unstamped", held("b"), inCluster, put(a1), "update: -a-app(b 192.0.2.1) +a-app(b/one 192.0.2.1)"},
		{"same, edited", edited, nil, put(a3), "update: -a-app(b 192.0.2.1) +a-app(b 192.0.2.3) -A 192.0.2.3 +A 192.0.2.3"},
		{"same, named", held("a"), fromA, put(a1), "take-over: -a-app(a 192.0.2.1) +a-app(b 192.0.2.1) -A 192.0.2.1 +A 192.0.2.1"},
		{"same, released", held("a", future), nil, put(a1), "take-over: -a-app(a 192.0.2.1 released) +a-app(b 192.0.2.1) -A 192.0.2.1 +A 192.0.2.1"},
		{"same, was ours", zone{a1}, remembered, put(a1), "heal: +a-app(b 192.0.2.1 tentative) -A 192.0.2.1 +A 192.0.2.1"},
		{"same, seemed ours", zone{a1}, halfRemembered, put(a1), "heal: +a-app(b 192.0.2.1 tentative) -A 192.0.2.1 +A 192.0.2.1"},
		{"same, matchable", zone{a1}, adopt(AdoptMatching), put(a1), "adopt: +a-app(b 192.0.2.1 tentative) -A 192.0.2.1 +A 192.0.2.1"},

		{"differs, ours", held("b"), nil, put(a2), "update: -a-app(b 192.0.2.1) +a-app(b 192.0.2.2) -A 192.0.2.1 +A 192.0.2.2"},
		{"differs, ours, asked as a create", held("b"), nil, create, "update: -a-app(b 192.0.2.1) +a-app(b 192.0.2.2) ~A 192.0.2.2"},
		{"differs, edited", edited, nil, create, "update: -a-app(b 192.0.2.1) +a-app(b 192.0.2.2) -A 192.0.2.3 +A 192.0.2.2"},
		{"differs, named", held("a"), fromA, create, "take-over: -a-app(a 192.0.2.1) +a-app(b 192.0.2.2) -A 192.0.2.1 +A 192.0.2.2"},
		{"differs, was ours", zone{a1}, remembered, create, "heal: +a-app(b 192.0.2.2) -A 192.0.2.1 +A 192.0.2.2"},
		{"differs, adoptable", zone{a1}, adopt(AdoptAlways), create, "adopt: +a-app(b 192.0.2.2) -A 192.0.2.1 +A 192.0.2.2"},
		{"differs, seemed ours", zone{a1}, halfRemembered, put(a2), "refuse unowned:"},
		{"differs, matchable", zone{a1}, adopt(AdoptMatching), put(a2), "refuse unowned:"},

		{"obstacle, unstamped", held("b"), inCluster, put(cname), "delete, create: -a-app(b 192.0.2.1) -A 192.0.2.1 +CNAME x.org +cname-app(b/one x.org)"},
		{"obstacle, named", held("a"), fromA, put(cname), "take-over, create: -a-app(a 192.0.2.1) -A 192.0.2.1 +CNAME x.org +cname-app(b x.org)"},
		{"obstacle, adoptable", zone{a1}, adopt(AdoptAlways), put(cname), "adopt: +a-app(b 192.0.2.1 tentative pending) -A 192.0.2.1 +A 192.0.2.1"},
		{"obstacle, ours", held("b"), nil, put(cname), "refuse blocked:"},
		{"obstacle, edited", edited, nil, put(cname).drop(a1), "refuse blocked, defer blocked:"},

		{"foreign", held("a"), adopt(AdoptAlways), put(a2), "refuse foreign:"},
		{"a release that has ended", held("a", past), nil, put(a2), "refuse foreign:"},
		{"released, and edited since", zone{a3, held("a", future)[1]}, nil, put(a2), "refuse foreign:"},
		{"unowned", zone{a1}, nil, put(a1), "refuse unowned:"},
		{"a traffic policy", zone{byPolicy}, adopt(AdoptAlways), put(a2), "refuse unowned:"},
		{"a conflict", zone{lb1, lock("a-app", "b"), lock("cname-app", "a")}, nil, put(lb2), "refuse conflict:"},

		{"replaced", held("b"), withGrace, put(cname).drop(a1), "delete, create: -a-app(b 192.0.2.1) -A 192.0.2.1 +CNAME x.org +cname-app(b x.org)"},
		{"leaving", held("b"), withGrace, dropA, "release: -a-app(b 192.0.2.1) +a-app(b 192.0.2.1 released)"},
		{"in grace", held("b", future), withGrace, dropA, "defer:"},
		{"leaving, beside a live sibling", slices.Concat(blue, member("green", "a", 10)), withGrace, put().drop(blue[0]), "release: -a-app(b) +a-app(b released) -A 192.0.2.1 +A 192.0.2.1"},
		{"after grace", held("b", past), withGrace, dropA, "delete: -a-app(b 192.0.2.1 released) -A 192.0.2.1"},
		{"unwanted", held("b"), nil, dropA, "delete: -a-app(b 192.0.2.1) -A 192.0.2.1"},
		{"another type is no replacement", held("b"), withGrace, newMX, "release, create: -a-app(b 192.0.2.1) +a-app(b 192.0.2.1 released) +MX 10 mail.org +mx-app(b 10 mail.org)"},

		{"one of too many", held("b"), withGrace, hold, "hold: -a-app(b 192.0.2.1) +a-app(b 192.0.2.1 h2)"},
		{"not yet judged", held("b"), nil, Sync{Drop: dropA.Drop, Unjudged: dropA.Drop}, "defer:"},
		{"on hold", marked("b", ".h1"), nil, dropA, "defer held:"},
		{"on hold, and it keeps its id", marked("b", ".h1"), nil, hold, "defer held:"},
		{"on hold, another approved", marked("b", ".h1"), nil, approveHold("h2"), "defer held:"},
		{"on hold, approved", marked("b", ".h1"), nil, approveHold("h1"), "delete: -a-app(b 192.0.2.1 h1) -A 192.0.2.1"},
		{"on hold, approved, with a grace", marked("b", ".h1"), withGrace, approveHold("h1"), "release: -a-app(b 192.0.2.1 h1) +a-app(b 192.0.2.1 released)"},
		{"on hold, wanted again", marked("b", ".h1"), nil, put(a1), "update: -a-app(b 192.0.2.1 h1) +a-app(b 192.0.2.1)"},
		{"on hold, replaced", marked("b", ".h1"), nil, put(cname).drop(a1), "refuse blocked, defer blocked:"},
		{"on hold, and half of an alias", halves(".h1"), nil, put(a1).drop(lb1v6), "refuse held, defer blocked:"},

		{"protected from now on", held("b"), nil, protect, "update: -a-app(b 192.0.2.1) +a-app(b 192.0.2.1 protected)"},
		{"protected already", marked("b", "P"), nil, protect, "keep:"},
		{"protected no more", marked("b", "P"), nil, put(a1), "update: -a-app(b 192.0.2.1 protected) +a-app(b 192.0.2.1)"},
		{"protected, dropped", marked("b", "P"), withGrace, approve(a1), "defer protected:"},
		{"protected, replaced", marked("b", "P"), nil, put(cname).drop(a1), "refuse blocked, defer blocked:"},
		{"protected, unstamped, in the way", marked("b", "P"), inCluster, put(cname), "refuse blocked:"},
		{"protected, named", marked("a", "P"), fromA, put(a2), "refuse foreign:"},

		{"pinned, same", marked("b", "N"), nil, labelled, "defer pinned:"},
		{"pinned, differs", marked("b", "N"), nil, create, "defer pinned:"},
		{"pinned, dropped", marked("b", "N", past), nil, approve(a1), "defer pinned:"},
		{"pinned, replaced", marked("b", "N"), nil, put(cname).drop(a1), "refuse blocked, defer blocked:"},
		{"pinned, released", marked("a", "N", future), nil, put(a2), "refuse foreign:"},
		{"pinned, and half of an alias", halves("N"), nil, put(lb2, alias(record.AAAA, "lb2")), "refuse pinned, defer pinned:"},

		{"dropped, unstamped", held("b"), inCluster, dropA, "defer policy:"},
		{"dropped, edited", edited, nil, dropA, "defer held:"},
		{"dropped, edited, approved", edited, nil, approve(a3), "delete: -a-app(b 192.0.2.1) -A 192.0.2.3"},
		{"dropped, edited, another value approved", edited, nil, approve(a2), "defer held:"},
		{"dropped, named", held("a"), fromA, approve(a1), "keep:"},
		{"dropped, was ours", zone{a1}, remembered, dropA, "refuse unowned:"},

		{"gone", nil, nil, dropA, "keep:"},
		{"gone, another's orphan", zone{lock("a-app", "a")}, nil, dropA, "keep:"},
		{"gone, orphan", held("b")[1:], nil, dropA, "prune: -a-app(b 192.0.2.1)"},

		{"upsert-only deletes nothing", held("b"), policy(PolicyUpsertOnly), dropA, "defer policy:"},
		{"upsert-only replaces nothing", held("b"), policy(PolicyUpsertOnly), put(cname).drop(a1), "refuse blocked, defer blocked:"},
		{"create-only changes nothing", held("b"), policy(PolicyCreateOnly), put(a2), "defer policy:"},
	}
}

func TestWhatEachRowWrites(t *testing.T) { checkDecisions(t, rowCases()) }

// A row has a case if some plan changes when the row does.
func TestEachRowHasACase(t *testing.T) {
	for i, original := range table {
		plans := func() (out []Plan) {
			for _, d := range rowCases() {
				plan := d.decide()
				out = append(out, Plan{Changes: plan.Changes, Outcomes: plan.Outcomes})
			}
			return out
		}
		before := plans()
		table[i].action, table[i].effect, table[i].reason = Defer, untouched, "another reason"
		after := plans()
		table[i] = original
		assert.NotEqual(t, before, after, "no case reaches row %d: %+v", i, original)
	}
}

func TestWhichClaimsAreWritten(t *testing.T) {
	tentative := zone{a1, lock("a-app", "b", writtenFor(a1, claim.FlagTentative))}
	confirm := func(revision string) Sync { q := put(a1); q.Put[0].Confirms = revision; return q }
	checkDecisions(t, []decision{
		{"a new alias gets one", nil, nil, put(lb1), "create: +A lb1 +cname-app(b lb1)"},
		{"an adopted alias gets both", zone{lb1}, adopt(AdoptAlways), put(lb2), "adopt: +a-app(b lb2 doubled) -A lb1 +A lb2 +cname-app(b lb2 doubled)"},
		{"so does one taken from a claim with no digest", zone{lb1, lock("cname-app", "a")}, fromA, put(lb2),
			"take-over: +a-app(b lb2 doubled) -A lb1 +A lb2 -cname-app(a) +cname-app(b lb2 doubled)"},
		{"but not one taken from a sidecar", zone{lb1, lock("cname-app", "a", writtenFor(lb1, ""))}, fromA, put(lb2),
			"take-over: -A lb1 +A lb2 -cname-app(a lb1) +cname-app(b lb2)"},
		{"a doubled alias keeps both", zone{lb1, lock("cname-app", "b", writtenFor(lb1, claim.FlagDoubled))}, nil, put(lb2),
			"update: +a-app(b lb2 doubled) -A lb1 +A lb2 -cname-app(b lb1 doubled) +cname-app(b lb2 doubled)"},
		{"an untyped claim that nothing else needs goes along", zone{a1, lock("app", "a")}, fromA, put(a2),
			"take-over: +a-app(b 192.0.2.2) -A 192.0.2.1 +A 192.0.2.2 -app(a) +app(b 192.0.2.2)"},
		{"one that another record needs gives way to typed claims", zone{a1, mx, lock("app", "a")}, fromA, put(a2),
			"take-over: +a-app(b 192.0.2.2) -A 192.0.2.1 +A 192.0.2.2 -MX 10 mail.org +MX 10 mail.org -app(a) +mx-app(a 10 mail.org tentative)"},
		{"a tentative claim waits", tentative, nil, put(a1), "keep:"},
		{"and is confirmed", tentative, nil, confirm("old"), "update: -a-app(b 192.0.2.1 tentative) +a-app(b 192.0.2.1) -A 192.0.2.1 +A 192.0.2.1"},
		{"but not for another revision", tentative, nil, confirm("older"), "keep:"},
		{"a write of the record confirms it too", tentative, nil, put(a2),
			"update: -a-app(b 192.0.2.1 tentative) +a-app(b 192.0.2.2) -A 192.0.2.1 +A 192.0.2.2"},
	})
}

func TestARecordGetsAClaimOfItsOwnBeforeItIsDeleted(t *testing.T) {
	z := zone{a1, lock("app", "b")}
	r := newRules()
	first := r.ask(z, put().drop(a1))
	require.Equal(t, "update: +a-app(b 192.0.2.1 tentative) -A 192.0.2.1 +A 192.0.2.1 -app(b) +app(b 192.0.2.1)", spell(first, known...))
	require.Len(t, first.Next, 1)
	second := r.Decide(z.after(t, first.Changes), first.Next[0], now)
	require.Equal(t, "delete: -a-app(b 192.0.2.1 tentative) -A 192.0.2.1 -app(b 192.0.2.1)", spell(second, known...))
}

func TestALeanPlanDoesWithoutItsGuard(t *testing.T) {
	plan := newRules(adopt(AdoptMatching)).askLeanly(zone{a1}, put(a1))
	require.Equal(t, "adopt: +a-app(b 192.0.2.1 tentative)", spell(plan, known...))
}

func TestRanking(t *testing.T) {
	for name, c := range map[string]struct {
		zone    zone // the first set is judged
		state   State
		holders string
		edited  bool
	}{
		"typed over untyped":             {zone{a1, lock("app", "b"), lock("a-app", "a")}, Foreign, "a", false},
		"untyped alone":                  {zone{mx, lock("app", "b"), lock("a-app", "a")}, Ours, "b", false},
		"two typed that disagree":        {zone{lb1, lock("a-app", "b"), lock("cname-app", "a")}, Conflict, "a and b", false},
		"the AAAA settles it":            {zone{lb1, lb1v6, lock("a-app", "b"), lock("cname-app", "a"), lock("aaaa-app", "b")}, Ours, "b", false},
		"a tentative AAAA does not":      {zone{lb1, lb1v6, lock("a-app", "b"), lock("cname-app", "a"), lock("aaaa-app", "b", writtenFor(lb1v6, "T"))}, Conflict, "a and b", false},
		"the digest settles it":          {zone{lb1, lock("a-app", "b", writtenFor(lb2, "")), lock("cname-app", "a", writtenFor(lb1, ""))}, Foreign, "a", false},
		"not against a claim with none":  {zone{lb1, lock("a-app", "b", writtenFor(lb1, "")), lock("cname-app", "a")}, Conflict, "a and b", false},
		"another record's digest":        {zone{a2, lock("a-app", "b", writtenFor(a1, ""))}, Ours, "b", true},
		"void":                           {zone{a2, lock("a-app", "b", writtenFor(a1, "T"))}, Unowned, "", false},
		"void, over an untyped claim":    {zone{a2, lock("a-app", "b", writtenFor(a1, "T")), lock("app", "a")}, Foreign, "a", false},
		"an old dual-stack AAAA":         {zone{lb1v6, lb1, lock("cname-app", "b")}, Ours, "b", false},
		"an AAAA beside a sidecar's A":   {zone{lb1v6, lb1, lock("cname-app", "b", writtenFor(lb1, ""))}, Unowned, "", false},
		"unless that lends its claim":    {zone{lb1v6, lb1, lock("cname-app", "b", writtenFor(lb1, "L"))}, Ours, "b", false},
		"an AAAA with another target":    {zone{lb1v6, lb2, lock("cname-app", "b")}, Unowned, "", false},
		"cname- covers no plain A":       {zone{a1, lock("cname-app", "b")}, Unowned, "", false},
		"our owner id, another cluster":  {zone{a1, lock("a-app", "b", "cluster=two")}, Foreign, "b/two", false},
		"given to us, and not asked for": {zone{a1, lock("a-app", "b", "cluster="+claim.Pending)}, Unstamped, "b", false},
	} {
		st := newRules().Judge(c.zone, c.zone[0])
		assert.Equal(t, []any{c.state, c.holders, c.edited}, []any{st.State, st.Owners(), st.Edited}, name)
	}
}

func TestPlain(t *testing.T) {
	plain, create := func(r *Rules) { r.Plain = true }, put(a2)
	create.Put[0].New = true
	checkDecisions(t, []decision{
		{"create", nil, plain, create, "create: +A 192.0.2.2"},
		{"a create meets its record", zone{a2}, plain, create, "keep:"},
		{"a create meets another", zone{a1}, plain, create, "refuse unowned:"},
		{"update, whatever claims say", zone{a1, lock("a-app", "a")}, plain, put(a2), "update: -A 192.0.2.1 +A 192.0.2.2"},
		{"delete", zone{a1}, plain, put().drop(a1), "delete: -A 192.0.2.1"},
		{"gone", nil, plain, put().drop(a1), "keep:"},
		{"replace", zone{a1}, plain, put(cname).drop(a1), "delete, create: -A 192.0.2.1 +CNAME x.org"},
		{"an obstacle", zone{mx}, plain, put(cname), "refuse blocked:"},
		{"upsert-only", zone{a1}, func(r *Rules) { r.Plain, r.Policy = true, PolicyUpsertOnly }, put().drop(a1), "defer policy:"},
	})
}

func TestCommands(t *testing.T) {
	r := newRules()
	transfer := func(z zone) Plan { return r.ask(z, Transfer{From: "a", To: "c", Types: Types{record.A}}) }
	adoptFor := func(z zone) Plan { return r.ask(z, Adoption{To: "c"}) }
	disown := func(z zone) Plan { return r.ask(z, Disowning{From: "a", Types: Types{record.A}}) }
	theirs := zone{a1, lock("a-app", "a"), mx, lock("mx-app", "a")}
	edited := zone{a3, lock("a-app", "a", writtenFor(a1, ""))}
	disputed := zone{lb1, lock("a-app", "a"), lock("cname-app", "d")}
	for name, c := range map[string]struct {
		run  func(zone) Plan
		zone zone
		want string
	}{
		"transfer one type":           {transfer, theirs, "take-over: -a-app(a) +a-app(c 192.0.2.1 pending) -A 192.0.2.1 +A 192.0.2.1"},
		"transfer another's":          {transfer, zone{a1, lock("a-app", "d")}, ":"},
		"transfer a disputed record":  {transfer, disputed, "refuse conflict:"},
		"transfer settles a conflict": {transfer, zone{lb1, lock("a-app", "a"), lock("cname-app", "c")}, "take-over: -a-app(a) +a-app(c lb1 doubled pending) -A lb1 +A lb1 -cname-app(c) +cname-app(c lb1 doubled pending)"},
		"adopt":                       {adoptFor, zone{a1}, "adopt: +a-app(c 192.0.2.1 tentative pending) -A 192.0.2.1 +A 192.0.2.1"},
		"adopt what is owned":         {adoptFor, theirs, ":"},
		"disown one type":             {disown, theirs, "disown: -a-app(a)"},
		"disown an edited record":     {disown, edited, "disown: -a-app(a 192.0.2.1)"},
		"disown a disputed record":    {disown, disputed, "refuse conflict:"},
	} {
		assert.Equal(t, c.want, spell(c.run(c.zone), known...), name)
	}

	adoption := adoptFor(zone{a1})
	claimed := zone{a1}.after(t, adoption.Changes)
	require.Equal(t, ":", spell(r.Decide(claimed, adoption.Tidy[0], now)))
	changed := append(record.Without(slices.Clone(claimed), a1.Key), a3)
	require.Equal(t, "refuse unowned: -a-app(c 192.0.2.1 tentative pending) -A 192.0.2.3 +A 192.0.2.3", spell(r.Decide(zone(changed), adoption.Tidy[0], now), known...))
}
