package plan

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

const (
	ip1 = "192.0.2.1"
	ip2 = "192.0.2.2"
	ip3 = "192.0.2.3"
	app = "app.example.com"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// zone is example.com.
type zone []record.Set

func (zone) Zone() record.Zone { return record.Zone{ID: "Z", Name: "example.com"} }
func (zone) Parent() View      { return nil }
func (zone) Above() []View     { return nil }
func (z zone) At(name string) []record.Set {
	return only(z, func(s record.Set) bool { return s.Name == name })
}

func set(name, recordType string, values ...string) record.Set {
	return record.Set{Key: record.Key{Name: name + ".example.com", Type: recordType}, TTL: 300, Values: values}
}

func alias(recordType, target string) record.Set {
	return record.Set{Key: record.Key{Name: app, Type: recordType}, Alias: &record.Alias{Target: target, Zone: "ZLB"}}
}

// lock is a claim as the in-tree provider writes it.
func lock(name, owner string, labels ...string) record.Set {
	labels = append([]string{"owner=" + owner}, labels...)
	return set(name, record.TXT, `"heritage=external-dns,external-dns/`+strings.Join(labels, ",external-dns/")+`"`)
}

// writtenFor is the label of a claim that a sidecar wrote for the record.
func writtenFor(s record.Set, flags string) string { return "revision=old." + s.Digest() + flags }

// newRules returns those of owner b.
func newRules(changes ...func(*Rules)) *Rules {
	revisions := 0
	r := &Rules{Owner: "b", Naming: claim.NewNaming("", "", ""), Adopt: AdoptNever, Policy: PolicySync}
	r.Revision = func() string { revisions++; return "new" + strconv.Itoa(revisions) }
	for _, change := range changes {
		if change != nil {
			change(r)
		}
	}
	return r
}

func adopt(mode string) func(*Rules)  { return func(r *Rules) { r.Adopt = mode } }
func policy(name string) func(*Rules) { return func(r *Rules) { r.Policy = name } }
func fromA(r *Rules)                  { r.TakeOverFrom = []string{"a"} }
func inCluster(r *Rules)              { r.Cluster = "one" }
func withGrace(r *Rules)              { r.DeleteGrace = time.Hour }
func remembered(r *Rules)             { r.Memory = everythingWasOurs{sure: true} }
func halfRemembered(r *Rules)         { r.Memory = everythingWasOurs{} }

type everythingWasOurs struct{ sure bool }

func (m everythingWasOurs) WasOurs(string, record.Set) bool              { return m.sure }
func (everythingWasOurs) SeemedOurs(string, record.Set) bool             { return true }
func (everythingWasOurs) TookFrom(string, record.Key, string) bool       { return false }
func (everythingWasOurs) Lookalike(string, record.Key) (Lookalike, bool) { return Lookalike{}, false }

// request asks something at app, about all the records that the ask names.
func request(ask Ask) Request {
	q := Request{Zone: "Z", Name: app, Ask: ask}
	switch ask := ask.(type) {
	case Sync:
		q.Keys = ask.Keys()
	case Undoing:
		for _, past := range ask.Pasts {
			q.Keys = append(q.Keys, past.Key)
		}
	}
	return q
}

func (r *Rules) ask(z zone, ask Ask) Plan { return r.Decide(z, request(ask), now) }

func (r *Rules) askLeanly(z zone, ask Ask) Plan {
	q := request(ask)
	q.Lean = true
	return r.Decide(z, q, now)
}

func put(sets ...record.Set) Sync {
	var q Sync
	for _, s := range sets {
		q.Put = append(q.Put, Want{Set: s})
	}
	return q
}

func (q Sync) drop(s record.Set) Sync {
	q.Drop = append(slices.Clone(q.Drop), s.Key)
	return q
}

// spell gives a plan's outcomes, and its changes with - for DELETE, + for CREATE and ~ for UPSERT.
// A claim shows its holder, the value among known whose digest it has, and its flags.
func spell(plan Plan, known ...record.Set) string {
	data := func(s record.Set) string {
		if s.Alias != nil {
			return s.Alias.Target
		}
		return strings.Join(s.Values, ",")
	}
	var outcomes, changes []string
	for _, o := range plan.Outcomes {
		outcomes = append(outcomes, strings.TrimSpace(string(o.Action)+" "+string(o.Cause)))
	}
	for _, c := range plan.Changes {
		text := c.Set.Type + " " + data(c.Set)
		if next, ok := (claim.Codec{}).Parse(data(c.Set)); ok {
			text = next.FullOwner()
			if i := slices.IndexFunc(known, func(s record.Set) bool { return s.Digest() == next.Digest }); i >= 0 {
				text += " " + data(known[i])
			}
			for _, flag := range []struct {
				name string
				on   bool
			}{{"doubled", next.Doubled}, {"tentative", next.Tentative}, {"released", !next.Released.IsZero()}, {claim.Pending, next.Cluster == claim.Pending},
				{"protected", next.Protected}, {"pinned", next.Pinned}, {next.Hold, next.Hold != ""}} {
				if flag.on {
					text += " " + flag.name
				}
			}
			text = strings.TrimSuffix(c.Set.Name, ".example.com") + "(" + text + ")"
		}
		changes = append(changes, map[record.Action]string{record.Delete: "-", record.Create: "+", record.Upsert: "~"}[c.Action]+text)
	}
	return strings.TrimSpace(strings.Join(outcomes, ", ") + ": " + strings.Join(changes, " "))
}
