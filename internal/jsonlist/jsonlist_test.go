package jsonlist

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
)

// FuzzSplit demands that a list is split as encoding/json splits it, and that no other text gets through.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		``, ` null`, `nul`, `[]`, " [\n] ", `[,]`, `[1,]`, `[,1]`, `[1,,2]`, `[1 2]`, `[1]]`, `[1] x`, `[}{]`, `[{]}]`, `[1}`, `{}`, `[`, `["`, `["\`,
		`[{"a":"],\"{"},null , [1,{"b":[]}],"\\"] `, "\v[]", "[\v]",
	} {
		for _, size := range []uint8{0, 2, 255} {
			f.Add([]byte(seed), size)
		}
	}
	f.Fuzz(func(t *testing.T, text []byte, size uint8) {
		var want []json.RawMessage
		isList := json.Unmarshal(text, &want) == nil
		members, err := Split(slices.Collect(slices.Chunk(text, int(size)+1)), 0)
		require.Equal(t, isList, err == nil && !slices.ContainsFunc(members, func(m []byte) bool { return !json.Valid(m) }))
		if isList {
			require.True(t, slices.EqualFunc(want, members, func(a json.RawMessage, b []byte) bool { return bytes.Equal(a, b) }))
		}
	})
}

// FuzzList demands that any text comes out of a list as encoding/json would have written it.
func FuzzList(f *testing.F) {
	for _, seed := range []string{"", "a.example.com", `"recordType":"A`, "\x00\x01\n\x1f<é\xff", strings.Join(phrases[:], ""), strings.Repeat("ingress/", 5000)} {
		f.Add(seed, uint8(8))
	}
	f.Add("", uint8(0))
	f.Fuzz(func(t *testing.T, text string, parts uint8) {
		ep := &endpoint.Endpoint{DNSName: text, RecordType: "A", Targets: []string{text}, RecordTTL: 300, Labels: endpoint.Labels{"owner": text, "resource": text}}
		alias := ep.DeepCopy().WithProviderSpecific("alias", "true").WithProviderSpecific("aws/evaluate-target-health", "true")
		aaaa := alias.DeepCopy()
		aaaa.RecordType = "AAAA"
		var list List
		all := []*endpoint.Endpoint{}
		for i := range int(parts % 9) {
			some := []*endpoint.Endpoint{ep, alias, aaaa, aaaa, alias, aaaa, ep}[:i]
			list.Add(Encode(some))
			all = append(all, some...)
		}
		var want bytes.Buffer
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(all))
		require.Equal(t, want.String(), string(list.Bytes())+"\n")
		require.Len(t, list.Bytes(), list.Size())
	})
}

func TestEveryPhraseHasAControlCharacter(t *testing.T) {
	require.LessOrEqual(t, len(phrases), next)
}
