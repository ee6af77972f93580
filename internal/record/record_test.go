package record_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

func TestName(t *testing.T) {
	for typed, want := range map[string]string{
		"App.Example.COM.": "app.example.com", `\052.a`: "*.a", "a@b.c": `a\100b.c`, `\101.c`: "a.c", `a\056b.c`: `a\056b.c`, `a\9`: `a\1349`,
	} {
		require.Equal(t, want, record.Name(typed))
	}
}

func TestListedBefore(t *testing.T) {
	order := []string{"example.com", "api-v2.example.com", "api.example.com", "x.api.example.com", "api2.example.com"}
	for i, a := range order {
		for j, b := range order {
			require.Equal(t, i < j, record.ListedBefore(a, b), "%s and %s", a, b)
		}
	}
	require.True(t, record.ListedBefore("*.example.com", "a.example.com"))
	require.False(t, record.ListedBefore("*.example.com", "1.example.com") || record.ListedBefore("1.example.com", "*.example.com"), "AWS does not say")
}

func TestEveryExampleIsValid(t *testing.T) {
	for _, recordType := range record.Types() {
		_, err := record.ParseValue(recordType, record.Example(recordType))
		require.NoError(t, err)
	}
}

func TestValuesCannotSmuggleText(t *testing.T) {
	for _, value := range []string{"10 a.org\n. 0 IN MX 20 b.org", "10 a.org ; note", "10 a.org b.org", "10", "", `\# 0`} {
		_, err := record.ParseValue("MX", value)
		require.Error(t, err, "%q", value)
	}
}

func TestAHexFieldIsChecked(t *testing.T) {
	for _, value := range []string{"1 1", "1 1 xyz"} {
		_, err := record.ParseValue("SSHFP", value)
		require.ErrorContains(t, err, "missing or malformed")
	}
}

func TestAnUpsertCountsDouble(t *testing.T) {
	set := record.Set{Values: []string{"abc", "de"}}
	require.Equal(t, record.Size{Changes: 2, Values: 6, Bytes: 15}, record.SizeOf([]record.Change{{Action: record.Upsert, Set: set}, {Action: record.Delete, Set: set}}))
}

func FuzzName(f *testing.F) {
	for _, seed := range []string{"App.example.com.", `\052.a\056b`, "bücher.de", "a..b", `\`, "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		name, err := record.ParseName(typed)
		if err != nil {
			return
		}
		require.Regexp(t, `^([a-z0-9_*.-]|\\[0-3][0-7]{2})+$`, name)
		again, err := record.ParseName(name + ".")
		require.NoError(t, err)
		require.Equal(t, name, again)
		require.False(t, record.ListedBefore(name, name))
	})
}

func FuzzTXT(f *testing.F) {
	for _, seed := range []string{"", `"`, `"a""b"`, `a\"b`, "é\x00", strings.Repeat(`\`, 300)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := record.Quote(text)
		require.Regexp(t, `^[ -~]+$`, quoted)
		parts, ok := record.Unquote(quoted)
		require.True(t, ok)
		require.Equal(t, text, strings.Join(parts, ""))
		for _, part := range parts {
			require.LessOrEqual(t, len(part), record.MaxTXTString)
		}
	})
}

// A value that reads back differently would be written on every sync.
func FuzzValue(f *testing.F) {
	types := record.Types()
	for i, recordType := range types {
		f.Add(uint8(i), record.Example(recordType))
	}
	f.Fuzz(func(t *testing.T, pick uint8, typed string) {
		recordType := types[int(pick)%len(types)]
		value, err := record.ParseValue(recordType, typed)
		if err != nil {
			return
		}
		again, err := record.ParseValue(recordType, value)
		require.NoError(t, err, recordType)
		require.Equal(t, value, again, recordType)
	})
}
