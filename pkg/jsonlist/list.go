package jsonlist

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"
)

// phrases are what most endpoints have in common, and over half of their text. Compact JSON
// has no control characters, so each is kept as one. A phrase comes before any that it starts with.
var phrases = [...]string{
	`"},"providerSpecific":[{"name":"alias","value":"true"},{"name":"aws/evaluate-target-health","value":"true"}`,
	`"},"providerSpecific":[{"name":"alias","value":"true"},{"name":"aws/evaluate-target-health","value":"false"}`,
	`"},"providerSpecific":[{"name":"`,
	`]},{"dnsName":"`,
	`{"dnsName":"`,
	`","targets":["`,
	`.amazonaws.com"],"recordType":"A`,
	`"],"recordType":"A`,
	`"],"recordType":"`,
	`","setIdentifier":"`,
	`","recordTTL":300,"labels":{"owner":"`,
	`","recordTTL":`,
	`","labels":{"resource":"`,
	`,"labels":{"owner":"`,
	`,"labels":{"resource":"`,
	`","resource":"`,
	`aws/health-check-id","value":"`,
	`aws/weight","value":"`,
	`","value":"`,
	`"},{"name":"`,
	`ingress/`,
	`service/`,
}

var packer = func() *strings.Replacer {
	var pairs []string
	for code, phrase := range phrases {
		pairs = append(pairs, phrase, string(rune(code)))
	}
	return strings.NewReplacer(pairs...)
}()

// Part is some members of a list, packed. The zero value has none.
type Part struct {
	packed string
	size   int
}

// Encode returns endpoints as a part.
func Encode(endpoints []*endpoint.Endpoint) Part {
	if len(endpoints) == 0 {
		return Part{}
	}
	var list strings.Builder
	encoder := json.NewEncoder(&list)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(endpoints) // strings into memory cannot fail
	text := list.String()[len("[") : list.Len()-len("]\n")]
	return Part{packer.Replace(text), len(text)}
}

func unpack(out []byte, packed string) []byte {
	plain := 0
	for i := range len(packed) {
		if code := int(packed[i]); code < len(phrases) {
			out, plain = append(append(out, packed[plain:i]...), phrases[code]...), i+1
		}
	}
	return append(out, packed[plain:]...)
}

// List is a list that is never in memory as one text. The zero value is empty.
type List struct {
	parts []string
	size  int
}

// New returns an empty list, with room for so many parts.
func New(parts int) List { return List{parts: make([]string, 0, parts)} }

// Add appends a part.
func (l *List) Add(p Part) {
	if p.size > 0 {
		l.parts, l.size = append(l.parts, p.packed), l.size+p.size
	}
}

// Size returns the number of bytes in the list's text.
func (l List) Size() int { return len("[]") + l.size + max(0, len(l.parts)-1) }

// WriteTo writes the list's text.
func (l List) WriteTo(w io.Writer) (written int64, err error) {
	const chunk, slack = 60 << 10, 4 << 10
	out := append(make([]byte, 0, min(l.Size(), chunk+slack)), '[')
	for i, packed := range l.parts {
		if i > 0 {
			out = append(out, ',')
		}
		if out = unpack(out, packed); len(out) >= chunk {
			n, err := w.Write(out)
			if written, out = written+int64(n), out[:0]; err != nil {
				return written, err
			}
		}
	}
	n, err := w.Write(append(out, ']'))
	return written + int64(n), err
}

// Bytes returns the list's text.
func (l List) Bytes() []byte {
	text := bytes.NewBuffer(make([]byte, 0, l.Size()))
	_, _ = l.WriteTo(text) // a buffer cannot fail
	return text.Bytes()
}
