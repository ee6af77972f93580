package ownership

import (
	"maps"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// draft is a view with edits on top: the zone as it will be once a plan has landed.
type draft struct {
	View
	rules *Rules
	sets  map[record.Key]*record.Set // nil stands for a deleted set
	// upsert holds the records that may be written blindly, because a claim in the batch fences them.
	upsert map[record.Key]bool
}

func (d *draft) At(name string) []record.Set {
	out := slices.DeleteFunc(slices.Clone(d.View.At(name)), func(s record.Set) bool {
		_, edited := d.sets[s.Key]
		return edited
	})
	for key, s := range d.sets {
		if s != nil && key.Name == name {
			out = append(out, *s)
		}
	}
	slices.SortFunc(out, func(a, b record.Set) int { return a.Compare(b.Key) })
	return out
}

func (d *draft) find(key record.Key) (record.Set, bool) { return record.Find(d.At(key.Name), key) }

// store replaces a set, or deletes it if nothing is left in it.
func (d *draft) store(s record.Set) {
	if len(s.Values) == 0 && s.Alias == nil {
		d.sets[s.Key] = nil
		return
	}
	d.sets[s.Key] = &s
}

// setRecord writes a record, and keeps any claims that share its TXT set.
func (d *draft) setRecord(s record.Set) {
	if old, ok := d.find(s.Key); ok && s.Type == record.TXT && !d.rules.Plain {
		claims, _ := d.rules.Split(old)
		var values []string
		for _, c := range claims {
			values = append(values, c.Raw)
		}
		s.Values = append(values, s.Values...)
	}
	d.store(s)
}

func (d *draft) removeRecord(s record.Set) {
	s.Values, s.Alias = nil, nil
	if s.Type == record.TXT {
		s.TTL = record.DefaultTTL
	}
	d.setRecord(s)
}

// setClaims makes values the only claims in a TXT set, and keeps its other
// values. They go first, where the registry looks for them. A claim is routed
// like its record, because the in-tree provider rebuilds it so to delete it.
func (d *draft) setClaims(key record.Key, like record.Set, values ...string) {
	old, _ := d.find(key)
	if _, others := d.rules.Split(old); len(others) > 0 {
		old.Values = append(values, others...)
		d.store(old)
		return
	}
	s := record.Set{Key: key, TTL: record.DefaultTTL, Values: values, Routing: like.Routing, HealthCheck: like.HealthCheck}
	for _, sibling := range d.At(key.Name) {
		if sibling.Key != key && inOneWeightedGroup(s, sibling) {
			s.TTL = sibling.TTL // Route 53 takes no other
		}
	}
	d.store(s)
}

func inOneWeightedGroup(a, b record.Set) bool {
	return a.Type == b.Type && a.Alias == nil && b.Alias == nil && a.Routing.Is(record.Weighted) && b.Routing.Is(record.Weighted)
}

// changes turns the edits into conditional changes.
func (d *draft) changes() []record.Change {
	var out []record.Change
	for _, key := range slices.SortedFunc(maps.Keys(d.sets), record.Key.Compare) {
		old, existed := record.Find(d.View.At(key.Name), key)
		next := d.sets[key]
		switch {
		case existed && next != nil && d.upsert[key] && d.canUpsert(old, *next):
			out = append(out, record.Change{Action: record.Upsert, Set: *next})
			continue
		case existed && next != nil && old.Same(*next):
			continue
		}
		if existed {
			out = append(out, record.Change{Action: record.Delete, Set: old})
		}
		if next != nil {
			out = append(out, record.Change{Action: record.Create, Set: *next})
		}
	}
	return out
}

// canUpsert reports false where Route 53 needs a DELETE and a CREATE, or where the set holds a claim.
func (d *draft) canUpsert(old, next record.Set) bool {
	if old.Type == record.TXT && !d.rules.Plain {
		if claims, _ := d.rules.Split(old); len(claims) > 0 {
			return false
		}
	}
	regroups := old.TTL != next.TTL && slices.ContainsFunc(d.View.At(old.Name), func(s record.Set) bool {
		return s.Key != old.Key && inOneWeightedGroup(old, s)
	})
	return !regroups && (old.Alias == nil) == (next.Alias == nil) && old.Routing.SamePlace(next.Routing)
}
