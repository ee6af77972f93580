package index

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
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
	Resource string `json:"resource,omitempty"`
	// Pin is the id of the one zone that it is meant for, or "".
	Pin          string   `json:"pinnedTo,omitempty"`
	TakeOverFrom []string `json:"takeOverFrom,omitempty"`
	Protected    bool     `json:"protected,omitempty"`
	// Split is set if the name has a split horizon: another zone has a record of this kind that is wanted apart from this one.
	Split bool `json:"split,omitempty"`
	// Private is set if it names no zone, and is kept out of the public ones all the same.
	Private bool `json:"private,omitempty"`
	// Rivals has the other objects that want it, with other values.
	Rivals []string `json:"rivals,omitempty"`
	// Respelt is set for the first record of an endpoint if it has another key, as an alias does.
	Respelt bool `json:"-"`

	anyTTL, anyRouting bool
	// value is a fingerprint of the wanted set, and never 0. It leaves out what is left open.
	value uint64
	// others has the other values that are wanted. The controller picks one.
	others []WantedRecord
}

// Horizon returns the record's zone if it is split, and otherwise "".
func (r WantedRecord) Horizon() string {
	if r.Split {
		return r.Pin
	}
	return ""
}

// IsFor reports whether the record is not meant for another zone alone.
func (r WantedRecord) IsFor(zone string) bool {
	return r.Pin == "" || r.Private || strings.EqualFold(r.Pin, zone)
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
	for _, o := range r.others {
		sum += o.value
	}
	return sum
}

// Objects returns its own and its rivals, sorted.
func (r WantedRecord) Objects() []string {
	return slices.Sorted(slices.Values(append(slices.Clip(r.Rivals), r.Resource)))
}

// Value is a fingerprint of the wanted set, and never 0.
func (r WantedRecord) Value() uint64 { return r.value }

// IsMetBy reports whether a copy is as wanted.
func (r WantedRecord) IsMetBy(c Copy) bool {
	if r.fingerprint(c.Set, c.IsProtected()) == r.value ||
		slices.ContainsFunc(r.others, func(o WantedRecord) bool { return o.IsMetBy(c) }) {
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

// Add notes a record. Of two with one key and horizon the first stays, unless the second has a take-over setting.
func (w *Wanted) Add(r WantedRecord) {
	records := w.At(r.Name)
	i := indexOf(records, r.Pin, r.Key)
	if i < 0 {
		w.names[r.Name], w.digest = append(records, r), w.digest+r.digest()
		return
	}
	first := records[i]
	if first.value != r.value &&
		!slices.ContainsFunc(first.others, func(o WantedRecord) bool { return o.value == r.value }) {
		first.others = append(slices.Clip(first.others), r)
		if r.Resource != first.Resource && !slices.Contains(first.Rivals, r.Resource) {
			first.Rivals = append(slices.Clip(first.Rivals), r.Resource)
		}
	}
	records[i] = first
	if len(r.TakeOverFrom) > 0 {
		r.value = first.value
		r.anyTTL = first.anyTTL
		r.anyRouting = first.anyRouting
		r.others = first.others
		if len(first.Rivals) > 0 {
			r.Rivals = slices.DeleteFunc(first.Objects(), func(object string) bool { return object == r.Resource })
		}
		records[i], w.digest = r, w.digest-first.digest()+r.digest()
	}
}

func (r *WantedRecord) digest() uint64 {
	return record.Hash([5]string{r.Name, r.Type, r.ID, r.Horizon(), strings.Join(r.TakeOverFrom, ",")})
}

func indexOf(records []WantedRecord, zone string, key record.Key) int {
	for i := range records {
		if records[i].ID == key.ID && records[i].Key == key && (!records[i].Split || records[i].IsFor(zone)) {
			return i
		}
	}
	return -1
}

// IsSameAt reports whether the same is wanted at a name as in another sync, in whatever order.
func (w *Wanted) IsSameAt(name string, other *Wanted) bool {
	return areSame(w.At(name), other.At(name))
}

func areSame(these, those []WantedRecord) bool {
	return len(these) == len(those) && !slices.ContainsFunc(these, func(r WantedRecord) bool {
		i := indexOf(those, r.Pin, r.Key)
		return i < 0 || those[i].Pin != r.Pin || those[i].Private != r.Private || those[i].Split != r.Split ||
			!slices.Equal(those[i].TakeOverFrom, r.TakeOverFrom) || those[i].values() != r.values()
	})
}

// Changed yields the names at which something else is wanted than in an earlier sync, and some record is.
func (w *Wanted) Changed(earlier *Wanted) iter.Seq2[string, []WantedRecord] {
	return func(yield func(string, []WantedRecord) bool) {
		if w == earlier || earlier.IsUnknown() {
			return
		}
		for name, records := range w.names {
			if !areSame(records, earlier.At(name)) && !yield(name, records) {
				return
			}
		}
	}
}

// Names yields every name at which something is wanted, in no order.
func (w *Wanted) Names(yield func(string) bool) { maps.Keys(w.names)(yield) }

// IsUnknown reports whether the controller has yet to say what it wants.
func (w *Wanted) IsUnknown() bool { return w.names == nil }

// Remove takes a record out again.
func (w *Wanted) Remove(zone string, key record.Key) {
	records := w.At(key.Name)
	if i := indexOf(records, zone, key); i >= 0 {
		w.digest -= records[i].digest()
		w.names[key.Name] = slices.Delete(records, i, i+1)
	}
}

// Has reports whether the record is wanted, in any zone.
func (w *Wanted) Has(key record.Key) bool {
	return slices.ContainsFunc(w.At(key.Name), func(r WantedRecord) bool { return r.Key == key })
}

// IsSplit reports whether records of the key's kind are wanted zone by zone.
func (w *Wanted) IsSplit(key record.Key) bool {
	return slices.ContainsFunc(w.At(key.Name), func(r WantedRecord) bool { return r.Split && r.Kind() == key.Kind() })
}

// Find returns a record that is wanted. The zone chooses among those of a split horizon.
func (w *Wanted) Find(zone string, key record.Key) (WantedRecord, bool) {
	records := w.At(key.Name)
	if i := indexOf(records, zone, key); i >= 0 {
		return records[i], true
	}
	return WantedRecord{}, false
}

// HasIn reports whether the record is wanted, and not meant for another zone alone.
func (w *Wanted) HasIn(zone string, key record.Key) bool {
	r, wanted := w.Find(zone, key)
	return wanted && r.IsFor(zone)
}

// HomeOf returns the other zone in which a copy's object wants a record of its kind, or "".
func (w *Wanted) HomeOf(c Copy) string {
	for _, r := range w.At(c.Set.Name) {
		if r.Kind() == c.Set.Kind() && !r.IsFor(c.ZoneID()) &&
			!c.Claim.IsOfOtherObject(claim.Claim{Resource: r.Resource}) {
			return r.Pin
		}
	}
	return ""
}

// At returns the records that are wanted at a name, or nil. The caller must not modify them.
func (w *Wanted) At(name string) []WantedRecord { return w.names[name] }

// Sorted returns all the records, by key.
func (w *Wanted) Sorted() []WantedRecord {
	out := slices.Concat(slices.Collect(maps.Values(w.names))...)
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
	records := w.At(name)
	for i := range records {
		owners = append(owners, records[i].TakeOverFrom...)
	}
	return owners
}
