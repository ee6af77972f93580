package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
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

// IsDrained reports whether a record is pinned at weight 0.
func (s Standing) IsDrained(set record.Set) bool {
	return s.IsPinned() && set.Routing.Is(record.Weighted) && !hasWeight(set)
}

// isLive reports whether a record is meant to go on answering: it is not released, held for deletion or drained.
func (r *Rules) isLive(v View, s record.Set) bool {
	st := r.Judge(v, s)
	return st.Claim.Released.IsZero() && len(st.Holds()) == 0 && !st.IsDrained(s)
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
	if !d.lean {
		d.tx.Guard(in.survivor.Key)
	}
	st := d.Judge(d.View, *in.survivor)
	for _, l := range st.inZone() {
		switch {
		case d.isWritten(l.Key) || l.Claims[0].Raw != st.Claim.Raw && !hasLock(st.Locks, l.Key):
		case l.Claims[0].Digest != "":
			if refusal := d.swap(in.Key, l); refusal != nil {
				return refusal
			}
		case !d.lean:
			d.tx.Guard(l.Key)
		}
	}
	return nil
}
