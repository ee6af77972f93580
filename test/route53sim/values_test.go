package route53sim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValues(t *testing.T) {
	checkRulings(t, []ruling{
		{Set("n.z", "TXT", 60, `"caf\303\251"`), ""},
		{Set("n.z", "TXT", 60, `"café"`), "[Invalid Resource Record: 'FATAL problem: UnsupportedCharacter (Value contains unsupported characters) encountered with 'é'']"},
		{Set("n.z", "NAPTR", 60, `1 1 "U" "é" "" x.`), "UnsupportedCharacter"},
		{Set("n.z", "CAA", 60, `0 issuewild "ca.example"`, `128 own "x"`), ""},
		{Set("n.z", "CAA", 60, `0 own "x"`), "Only issue/issuewild/iodef is allowed for non critical flags."},
		{Set("n.z", "CNAME", 60, "N.z."), "[RRSet of type CNAME with DNS name n.z. is not permitted as it creates a CNAME or alias loop in the zone.]"},
	})
}

func TestWhetherTextStringsAreJoined(t *testing.T) {
	const sent = `"a b" "\" \\"  "" "c"`
	for joined, want := range map[bool]string{false: sent, true: `"a b""\" \\""""c"`} {
		f := overHTTP(t, Options{Readings: Readings{JoinTextStrings: joined}})
		require.NoError(t, f.change(Create(Set("n.z", "TXT", 60, sent))))
		assert.Equal(t, []string{want}, Values(f.list()[0]))
		require.NoError(t, f.change(Delete(f.list()[0])))
	}
}
