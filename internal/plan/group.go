package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// This file knows who answers in a record's place. Its siblings are the other records of its name and type.

func (r *Rules) siblings(v View, s record.Set) []record.Set {
	return only(r.Records(v, s.Name), func(o record.Set) bool { return o.Type == s.Type && o.ID != s.ID })
}

func hasWeight(s record.Set) bool { return s.Routing.Is(record.Weighted) && s.Routing.Weight > 0 }

func withWeight(s record.Set, weight int64) record.Set {
	s.Routing = &record.Routing{Policy: record.Weighted, Weight: weight}
	return s
}

// reweighted is [withWeight] for a write. Route 53 takes no set that names a
// deleted health check, so a lean one goes without.
func (p planner) reweighted(s record.Set, weight int64) record.Set {
	if p.asked.Lean {
		s.HealthCheck = ""
	}
	return withWeight(s, weight)
}

// IsDrained reports whether a record is pinned at weight 0.
func (s Ownership) IsDrained(set record.Set) bool {
	return s.IsPinned() && !s.IsRestored() && set.Routing.Is(record.Weighted) && !hasWeight(set)
}

// isLive reports whether a record is meant to go on answering: it is not released, held for deletion or drained.
func (r *Rules) isLive(v View, s record.Set) bool {
	st := r.Judge(v, s)
	return st.Claim.Released.IsZero() && len(st.Holds()) == 0 && !st.IsDrained(s)
}

// weightInGrace returns the weight that a released member should have. Beside a live sibling with a weight, that is 0.
// Nothing fences the sibling, since a sole member answers whatever its weight. But members that are
// all at 0 share the traffic, so then it takes back the weight that it had.
func (p planner) weightInGrace(s record.Set, c claim.Claim, q Sync) int64 {
	siblings := p.siblings(p.View, s)
	relieves := func(o record.Set) bool {
		i := slices.IndexFunc(q.Put, func(w Want) bool { return w.Set.Key == o.Key })
		if i >= 0 && !hasWeight(q.Put[i].Set) {
			return false
		}
		return hasWeight(o) && !slices.Contains(q.Drop, o.Key) && p.isLive(p.View, o)
	}
	switch {
	case slices.ContainsFunc(siblings, relieves):
		return 0
	case !hasWeight(s) && len(siblings) > 0 && !slices.ContainsFunc(siblings, hasWeight):
		return c.FormerWeight
	}
	return s.Routing.Weight
}

// Undrained returns the record with the weight that a drain or a release took from it.
func (s Ownership) Undrained(set record.Set) record.Set {
	if s.Claim.FormerWeight == 0 || s.Edited || !set.Routing.Is(record.Weighted) || hasWeight(set) {
		return set
	}
	return withWeight(set, s.Claim.FormerWeight)
}

// standsIn reports whether Route 53 would answer with a record wherever it now answers with another at that name.
// Where routing goes by the client's place, only the default does. An A stands in for an AAAA, but not the reverse.
func standsIn(s, gone record.Set) bool {
	if s.Type != gone.Type && (s.Type != record.A || gone.Type != record.AAAA) {
		return false
	}
	if slices.ContainsFunc([]record.Policy{record.Geolocation, record.CIDR, record.AZAffinity}, s.Routing.Is) {
		return s.Routing.Country == "*" || s.Routing.Location == "*"
	}
	return true
}

// expectSurvivor makes the batch fail if the intent's survivor has gone unseen. No controller deletes a record
// without its claim, so a sidecar's claims are swapped. The in-tree provider's are only guarded, as the record is:
// it deletes the claims of a name by one value, in every zone.
func (d *draft) expectSurvivor(in intent) *Outcome {
	if in.survivor == nil {
		return nil
	}
	if !d.asked.Lean {
		d.tx.Guard(in.survivor.Key)
	}
	st := d.Judge(d.View, *in.survivor)
	for _, cs := range st.inZone() {
		switch {
		case d.isWritten(cs.Key) || cs.Claims[0].Raw != st.Claim.Raw && !hasSet(st.Deciding, cs.Key):
		case cs.Claims[0].Digest != "":
			if refusal := d.swap(in.Key, cs); refusal != nil {
				return refusal
			}
		case !d.asked.Lean:
			d.tx.Guard(cs.Key)
		}
	}
	return nil
}
