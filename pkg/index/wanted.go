package index

import (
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
	Resource     string   `json:"resource,omitempty"`
	Pin          string   `json:"pinnedTo,omitempty"`
	TakeOverFrom []string `json:"takeOverFrom,omitempty"`
}

// NewWanted returns an empty set, with room for so many names.
func NewWanted(names int) *Wanted { return &Wanted{names: make(map[string][]WantedRecord, names)} }

// Add notes a record. Of two with one key the first stays, unless the second has a take-over setting.
func (w *Wanted) Add(r WantedRecord) {
	if !w.Has(r.Key) || len(r.TakeOverFrom) > 0 {
		w.Remove(r.Key)
		w.names[r.Name] = append(w.names[r.Name], r)
		w.digest += record.Hash([2]string{r.Name, strings.Join(r.TakeOverFrom, ",")})
	}
}

// Share uses the previous sync's records at a name if they are the same, so that two syncs do not keep them twice.
func (w *Wanted) Share(name string, previous *Wanted) {
	if old := previous.names[name]; len(old) > 0 && reflect.DeepEqual(old, w.names[name]) {
		w.names[old[0].Name] = slices.Clip(old)
	}
}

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
func (w *Wanted) Digest() uint64 { return w.digest }

// TakeOverFrom returns the owners from whom the records at a name may be taken.
func (w *Wanted) TakeOverFrom(name string) []string {
	var owners []string
	for _, r := range w.names[name] {
		owners = append(owners, r.TakeOverFrom...)
	}
	return owners
}
