package journal

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// maxInflated bounds the memory that reading one block takes.
const maxInflated = 64 << 20

// writeID tells a write from every other, so that storing it twice keeps it once.
type writeID struct {
	writer string
	serial int64
}

// row is an entry as it is stored.
type row struct {
	Entry
	write writeID
}

// columns is the payload of a block, with one element for each row. Like values compress better
// side by side, and a ConfigMap has only 100 bytes for each entry.
type columns struct {
	Times     []int64 // Unix nanoseconds, less those of the row before
	Serials   []int64 // less that of the row before
	Kinds     []rowKind
	ChangeIDs []string
	Names     [][5]string // name, set identifier, object, and the resource of each claim
	Values    [][2][]string
}

// rowKind is what is left of a row without the parts that differ from one record to the next.
type rowKind struct {
	Writer   string   `json:"writer"`
	Zone     string   `json:"zone"`
	Type     string   `json:"type"`
	Action   string   `json:"action"`
	Reason   string   `json:"reason,omitempty"`
	By       string   `json:"by"`
	Unknown  bool     `json:"unknown,omitempty"`
	Old      *setKind `json:"old,omitempty"`
	New      *setKind `json:"new,omitempty"`
	OldClaim *Claim   `json:"oldClaim,omitempty"`
	NewClaim *Claim   `json:"newClaim,omitempty"`
	OldCheck *Check   `json:"oldCheck,omitempty"`
	Cipher   string   `json:"cipher,omitempty"`
}

type setKind struct {
	Key           *record.Key     `json:"key,omitempty"` // unless it is the entry's
	TTL           int64           `json:"ttl,omitempty"`
	Alias         *record.Alias   `json:"alias,omitempty"`
	Routing       *record.Routing `json:"routing,omitempty"`
	HasBias       bool            `json:"hasBias,omitempty"`
	HealthCheck   string          `json:"healthCheck,omitempty"`
	TrafficPolicy bool            `json:"trafficPolicy,omitempty"`
}

func (c *columns) each() []any {
	return []any{&c.Times, &c.Serials, &c.Kinds, &c.ChangeIDs, &c.Names, &c.Values}
}

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // fails only for an unknown level
	return w
}}

func compress(rows []row) ([]byte, error) {
	n := len(rows)
	c := columns{
		make([]int64, 0, n), make([]int64, 0, n), make([]rowKind, 0, n), make([]string, 0, n),
		make([][5]string, 0, n), make([][2][]string, 0, n),
	}
	var lastTime, lastSerial int64
	for _, r := range rows {
		k := rowKind{
			Writer: r.write.writer, Zone: r.Zone, Type: r.Type, Action: r.Action, Reason: r.Reason,
			By: r.By, Unknown: r.Unknown, OldCheck: r.OldCheck, Cipher: r.Cipher,
		}
		names := [5]string{r.Name, r.ID, r.Object}
		var values [2][]string
		k.Old, values[0] = splitSet(r.Old, r.Key)
		k.New, values[1] = splitSet(r.New, r.Key)
		k.OldClaim, names[3] = splitClaim(r.OldClaim, r.Object)
		k.NewClaim, names[4] = splitClaim(r.NewClaim, r.Object)
		c.Times, lastTime = append(c.Times, r.Time.UnixNano()-lastTime), r.Time.UnixNano()
		c.Serials, lastSerial = append(c.Serials, r.write.serial-lastSerial), r.write.serial
		c.Kinds, c.ChangeIDs = append(c.Kinds, k), append(c.ChangeIDs, r.ChangeID)
		c.Names, c.Values = append(c.Names, names), append(c.Values, values)
	}
	var out bytes.Buffer
	w := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	w.Reset(&out)
	for _, column := range c.each() {
		// Flushing gives each column a Huffman code of its own.
		if err := errors.Join(json.NewEncoder(w).Encode(column), w.Flush()); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// decompress returns the block's rows, or false if they cannot be read.
func (b block) decompress() ([]row, bool) {
	if b.payload == nil {
		return b.rows, true
	}
	var c columns
	in := json.NewDecoder(io.LimitReader(flate.NewReader(bytes.NewReader(b.payload)), maxInflated))
	for _, column := range c.each() {
		if in.Decode(column) != nil {
			return nil, false
		}
	}
	for _, n := range []int{len(c.Times), len(c.Serials), len(c.Kinds), len(c.ChangeIDs), len(c.Names), len(c.Values)} {
		if n != b.count {
			return nil, false
		}
	}
	rows := make([]row, b.count)
	var at, serial int64
	for i, k := range c.Kinds {
		at, serial = at+c.Times[i], serial+c.Serials[i]
		names := c.Names[i]
		key := record.Key{Name: names[0], Type: k.Type, ID: names[1]}
		rows[i] = row{write: writeID{k.Writer, serial}, Entry: Entry{
			Time: time.Unix(0, at).UTC(), Zone: k.Zone, Key: key, Action: k.Action, Reason: k.Reason,
			Object: names[2], By: k.By,
			Old: joinSet(k.Old, c.Values[i][0], key), New: joinSet(k.New, c.Values[i][1], key),
			OldClaim: joinClaim(k.OldClaim, names[3], names[2]), NewClaim: joinClaim(k.NewClaim, names[4], names[2]),
			ChangeID: c.ChangeIDs[i], Unknown: k.Unknown, OldCheck: k.OldCheck, Cipher: k.Cipher,
		}}
	}
	return rows, true
}

// splitSet parts a set from its values. An alias's target comes first among them.
func splitSet(s *record.Set, key record.Key) (*setKind, []string) {
	if s == nil {
		return nil, nil
	}
	k := &setKind{
		TTL: s.TTL, Routing: s.Routing, HasBias: s.Routing != nil && s.Routing.HasBias,
		HealthCheck: s.HealthCheck, TrafficPolicy: s.TrafficPolicy,
	}
	if s.Key != key {
		k.Key = &s.Key
	}
	if s.Alias == nil {
		return k, s.Values
	}
	k.Alias = &record.Alias{Zone: s.Alias.Zone, EvaluateHealth: s.Alias.EvaluateHealth}
	return k, append([]string{s.Alias.Target}, s.Values...)
}

func joinSet(k *setKind, values []string, key record.Key) *record.Set {
	if k == nil {
		return nil
	}
	s := &record.Set{
		Key: key, TTL: k.TTL, Alias: k.Alias, Routing: k.Routing, HealthCheck: k.HealthCheck,
		TrafficPolicy: k.TrafficPolicy,
	}
	if k.Key != nil {
		s.Key = *k.Key
	}
	if s.Routing != nil {
		s.Routing.HasBias = k.HasBias
	}
	if s.Alias != nil && len(values) > 0 {
		s.Alias.Target, values = values[0], values[1:]
	}
	if len(values) > 0 {
		s.Values = values
	}
	return s
}

// splitClaim parts a claim from its resource. That is nearly always the object, so the two texts
// trade places: the object is stored as nothing, and nothing as the object.
func splitClaim(c *Claim, object string) (*Claim, string) {
	if c == nil {
		return nil, ""
	}
	rest := *c
	rest.Resource = ""
	return &rest, trade(c.Resource, object)
}

func joinClaim(c *Claim, resource, object string) *Claim {
	if c != nil {
		c.Resource = trade(resource, object)
	}
	return c
}

func trade(resource, object string) string {
	switch resource {
	case object:
		return ""
	case "":
		return object
	}
	return resource
}
