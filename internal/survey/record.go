package survey

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Record is a record in a zone.
type Record struct {
	// Parent is the managed zone above, if there is one.
	Zone, Parent record.Zone
	record.Set
	plan.Ownership
	// Lookalike is the claim that seems to cover this unowned record under another naming.
	Lookalike *Stray
}

// Stray is a claim that covers no record.
type Stray struct {
	Zone record.Zone
	plan.ClaimSet
	// Flags, if not empty, is the naming under which it would cover a record. It is then no orphan.
	// also is the flag that has it count beside our own naming.
	Flags, Also string
}

// HasExpired reports whether the record's release has ended, so that its owner should have deleted it.
func (e *Record) HasExpired(now time.Time) bool {
	return !e.Claim.Released.IsZero() && !now.Before(e.Claim.Released)
}

func (e *Record) States(now time.Time) (words []string) {
	add := func(word string, applies bool) {
		if applies {
			words = append(words, word)
		}
	}
	add("unowned", e.State == plan.Unowned)
	add("conflict", e.State == plan.Conflict)
	add("drained", e.IsDrained(e.Set))
	add("pinned", e.IsPinned() && !e.IsDrained(e.Set))
	add("protected", e.IsProtected())
	add("held", len(e.Holds()) > 0)
	add("released", now.Before(e.Claim.Released))
	add("expired", e.HasExpired(now))
	add("edited", e.Edited)
	add("pending", e.Claim.Cluster == claim.Pending)
	add("tentative", e.IsTentative())
	add("active", len(words) == 0)
	return words
}

// Target returns the name that an alias or a CNAME points at, or "".
func (e *Record) Target() string {
	switch {
	case e.Alias != nil:
		return record.Name(e.Alias.Target)
	case e.Type == record.CNAME && len(e.Values) > 0:
		return record.Name(e.Values[0])
	}
	return ""
}

// HasNamedClaim reports whether the flags show a claim for a record. A fallback claim shows under any.
func HasNamedClaim(e *Record) bool {
	return len(e.Deciding) > 0 && !claim.IsFallback(e.Deciding[0].Name)
}

func NamesOf(entries []*Record) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name
	}
	return names
}

// Keep returns the records that pass a test.
func Keep(entries []*Record, test func(*Record) bool) []*Record {
	return slices.DeleteFunc(slices.Clone(entries), func(e *Record) bool { return !test(e) })
}

func OwnedBy(entries []*Record, owner string) []*Record {
	return Keep(entries, func(e *Record) bool { return e.Names(owner) })
}

// Split returns the records of split horizons: those for whose name and kind
// the same owner has another object's record, in a zone that has none of theirs.
func Split(records []*Record) map[*Record]bool {
	kinds, split := map[record.Key][]*Record{}, map[*Record]bool{}
	for _, e := range records {
		kinds[e.Kind()] = append(kinds[e.Kind()], e)
	}
	for _, alike := range kinds {
		for _, e := range alike {
			isOthers := func(o *Record) bool { return o.Owners() == e.Owners() && o.Claim.IsOfOtherObject(e.Claim) }
			if slices.ContainsFunc(alike, func(o *Record) bool {
				return isOthers(o) && !slices.ContainsFunc(alike, func(x *Record) bool { return x.Zone.ID == o.Zone.ID && !isOthers(x) })
			}) {
				split[e] = true
			}
		}
	}
	return split
}
