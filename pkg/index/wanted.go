package index

import (
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Wanted is what the controller last sent to be adjusted. It is one sync old,
// unfiltered, and empty after a restart, so it informs reports and steering but never safety.
// The zero value is empty, and can only be read.
type Wanted struct {
	names  map[string][]WantedRecord
	digest uint64
}

// WantedRecord is a record that the controller asked for.
type WantedRecord struct {
	record.Key
	Resource  string `json:"resource,omitempty"`
	Protected bool   `json:"protected,omitempty"`
	// Pin is the id of the one zone that it is meant for, or "".
	Pin          string   `json:"pinnedTo,omitempty"`
	TakeOverFrom []string `json:"takeOverFrom,omitempty"`

	// value is a fingerprint of the wanted set, and never 0. It leaves out what is left open.
	value              uint64
	anyTTL, anyRouting bool
	// rivals has the other values that are wanted. The controller picks one.
	rivals []WantedRecord
}

// Like returns the record with its wanted value. An alias with no zone points into the zone that it is in.
func (r WantedRecord) Like(s record.Set, anyTTL bool) WantedRecord {
	r.anyTTL, r.anyRouting = anyTTL, s.Routing == nil
	r.value = r.fingerprint(s, r.Protected)
	return r
}

func (r WantedRecord) fingerprint(s record.Set, protected bool) uint64 {
	if r.anyTTL {
		s.TTL = 0
	}
	if r.anyRouting {
		s.Routing = nil
	}
	return (s.Fingerprint() + record.Hash(protected)) | 1
}

// values is a fingerprint of all the values that are wanted, in whatever order.
func (r WantedRecord) values() uint64 {
	sum := r.value
	for _, o := range r.rivals {
		sum += o.value
	}
	return sum
}

// IsMetBy reports whether a copy is as wanted.
func (r WantedRecord) IsMetBy(c Copy) bool {
	if r.fingerprint(c.Set, c.IsProtected()) == r.value || slices.ContainsFunc(r.rivals, func(o WantedRecord) bool { return o.IsMetBy(c) }) {
		return true
	}
	alias := c.Set.Alias
	if alias == nil || alias.Zone != c.ZoneID() {
		return false
	}
	c.Set.Alias = &record.Alias{Target: alias.Target, EvaluateHealth: alias.EvaluateHealth}
	return r.fingerprint(c.Set, c.IsProtected()) == r.value
}

// NewWanted returns an empty set, with room for so many names.
func NewWanted(names int) *Wanted { return &Wanted{names: make(map[string][]WantedRecord, names)} }

// Add notes a record. Of two with one key the first stays, unless the second has a take-over setting.
func (w *Wanted) Add(r WantedRecord) {
	records := w.names[r.Name]
	i := slices.IndexFunc(records, func(o WantedRecord) bool { return o.Key == r.Key })
	if i >= 0 && records[i].value != r.value && !slices.ContainsFunc(records[i].rivals, func(o WantedRecord) bool { return o.value == r.value }) {
		records = slices.Clone(records) // it may be shared
		records[i].rivals, w.names[r.Name] = append(slices.Clip(records[i].rivals), r), records
	}
	if i >= 0 {
		r.value, r.anyTTL, r.anyRouting, r.rivals = records[i].value, records[i].anyTTL, records[i].anyRouting, records[i].rivals
	}
	if i < 0 || len(r.TakeOverFrom) > 0 {
		w.Remove(r.Key)
		w.names[r.Name] = append(w.names[r.Name], r)
		w.digest += record.Hash([4]string{r.Name, r.Type, r.ID, strings.Join(r.TakeOverFrom, ",")})
	}
}

// Share uses the previous sync's records at a name if they are the same, so that two syncs do not keep them twice.
func (w *Wanted) Share(name string, previous *Wanted) {
	if old := previous.names[name]; len(old) > 0 && reflect.DeepEqual(old, w.names[name]) {
		w.names[old[0].Name] = slices.Clip(old)
	}
}

// IsSameAt reports whether the same is wanted at a name as in another sync, in whatever order.
func (w *Wanted) IsSameAt(name string, other *Wanted) bool {
	these, those := w.names[name], other.names[name]
	if len(these) != len(those) || len(these) > 0 && &these[0] == &those[0] {
		return len(these) == len(those)
	}
	return !slices.ContainsFunc(these, func(r WantedRecord) bool {
		return !slices.ContainsFunc(those, func(o WantedRecord) bool {
			return o.Key == r.Key && o.Pin == r.Pin && slices.Equal(o.TakeOverFrom, r.TakeOverFrom) && o.values() == r.values()
		})
	})
}

// Changed yields the names at which something else is wanted than in an earlier sync, and some record is.
func (w *Wanted) Changed(earlier *Wanted) iter.Seq2[string, []WantedRecord] {
	return func(yield func(string, []WantedRecord) bool) {
		for name, records := range w.names {
			if !earlier.IsUnknown() && !w.IsSameAt(name, earlier) && !yield(name, records) {
				return
			}
		}
	}
}

// IsUnknown reports whether the controller has yet to say what it wants.
func (w *Wanted) IsUnknown() bool { return w.names == nil }

// Remove takes a record out again.
func (w *Wanted) Remove(key record.Key) {
	if records, ok := w.names[key.Name]; ok {
		w.names[key.Name] = without(records, func(r WantedRecord) bool { return r.Key == key })
	}
}

// Has reports whether the record is wanted.
func (w *Wanted) Has(key record.Key) bool {
	return slices.ContainsFunc(w.names[key.Name], func(r WantedRecord) bool { return r.Key == key })
}

// At returns the records that are wanted at a name, or nil. The caller must not modify them.
func (w *Wanted) At(name string) []WantedRecord { return w.names[name] }

// Sorted returns the records at the names to keep, by key.
func (w *Wanted) Sorted(keep func(name string) bool) []WantedRecord {
	var out []WantedRecord
	for name, records := range w.names {
		if keep(name) {
			out = append(out, records...)
		}
	}
	slices.SortFunc(out, func(a, b WantedRecord) int { return a.Compare(b.Key) })
	return out
}

// Digest changes with anything that the list of records depends on.
func (w *Wanted) Digest() uint64 {
	if w.IsUnknown() {
		return 0
	}
	return w.digest + 1
}

// TakeOverFrom returns the owners from whom the records at a name may be taken.
func (w *Wanted) TakeOverFrom(name string) []string {
	var owners []string
	for _, r := range w.names[name] {
		owners = append(owners, r.TakeOverFrom...)
	}
	return owners
}
