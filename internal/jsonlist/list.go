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

// Two more control characters stand for a comma between members, and for a comma and the last member as an AAAA.
const next, twin = 0x1e, 0x1f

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
	var packed, text, asAAAA []byte
	size := 0
	for i, ep := range endpoints {
		text = encode(ep)
		if size += len(text) + min(i, len(",")); bytes.Equal(text, asAAAA) {
			packed, asAAAA = append(packed, twin), nil
			continue
		}
		if i > 0 {
			packed = append(packed, next)
		}
		if packed, asAAAA = append(packed, packer.Replace(string(text))...), nil; ep.RecordType == "A" && i+1 < len(endpoints) {
			asAAAA = appendAsAAAA(nil, text)
		}
	}
	return Part{string(packed), size}
}

func encode(ep *endpoint.Endpoint) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(ep) // strings into memory cannot fail
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

func appendAsAAAA(out, a []byte) []byte {
	before, after, _ := bytes.Cut(a, []byte(`"recordType":"A`))
	return append(append(append(out, before...), `"recordType":"AAAA`...), after...)
}

func unpack(out []byte, packed string) []byte {
	plain, member := 0, len(out)
	for i := range len(packed) {
		code := packed[i]
		if code >= ' ' {
			continue
		}
		switch out, plain = append(out, packed[plain:i]...), i+1; code {
		case next:
			out, member = append(out, ','), len(out)+1
		case twin:
			out = appendAsAAAA(append(out, ','), out[member:])
		default:
			out = append(out, phrases[code]...)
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
