package command

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// story reads entries at one name, a minute apart from noon on. Each is "BY TYPE OLD NEW", with - for no record, and then perhaps "unknown" or an action.
func story(text string) (entries []journal.Entry) {
	for i, line := range strings.Split(text, "; ") {
		f := strings.Fields(line)
		e := journal.Entry{Time: noon.Add(time.Duration(i) * time.Minute), Zone: "Z", By: f[0], Key: record.Key{Name: "app.example.com", Type: f[1]}}
		version := func(value string) (*record.Set, *journal.Claim) {
			if value == "-" {
				return nil, nil
			}
			return &record.Set{Key: e.Key, TTL: 300, Values: []string{value}}, &journal.Claim{Owner: "b"}
		}
		e.Old, e.OldClaim = version(f[2])
		e.New, e.NewClaim = version(f[3])
		e.Action = f[len(f)-1]
		e.Unknown = e.Action == "unknown"
		entries = append(entries, e)
	}
	return entries
}

func TestWhatAnUndoPutsBack(t *testing.T) {
	value := func(v plan.Version) string {
		if v.Set == nil {
			return "-"
		}
		return v.Set.Values[0]
	}
	for _, c := range []struct {
		story string
		// skip is the number of entries that are older than --since.
		skip int
		// want has, for each record that is put back, its value and those that it may have now.
		want string
	}{
		{"sidecar A 1 2; sidecar A 2 3; sidecar A 3 -", 0, "A 1 over -"},
		{"sidecar A 1 2; sidecar A 2 3", 1, "A 2 over 3"},
		{"sidecar A - 1", 0, ""},
		{"sidecar A - 1; sidecar A 1 2; sidecar A 2 -", 0, "A 1 over -"},
		{"sidecar A 1 1 hold; pin A 1 1", 0, ""},
		{"sidecar A 1 1 release", 0, "A 1 over 1"},
		{"sidecar A 1 2; sidecar A - - prune", 0, "A 1 over 2"},
		{"sidecar A 1 2; sidecar A 2 - unknown", 0, "A 1 over - 2 2"},
		{"sidecar A 1 2 unknown; sidecar A 1 3", 0, "A 1 over 3"},
		{"sidecar A 1 -; sidecar CNAME - x; sidecar CNAME x -", 0, "A 1 over -"},
		{"sidecar CNAME - x; sidecar CNAME x -; sidecar A - 1; sidecar A 1 -", 0, "CNAME x over -"},
		{"sidecar CNAME - x; sidecar A 1 -; sidecar CNAME x y", 0, "A 1 over -"},

		// An undo is not undone, though the time has moved on since it ran.
		{"sidecar A 1 2; sidecar A 2 3; undo A 3 1", 0, "A 1 over 1"},
		{"sidecar A 1 2; sidecar A 2 3; undo A 3 1", 1, "A 1 over 1"},
		{"sidecar A 1 2; sidecar A 2 3; undo A 3 1", 2, "A 1 over 1"},
		{"sidecar A 1 -; sidecar CNAME - x; sidecar CNAME x y; undo CNAME y -; undo A - 1", 2, "A 1 over 1"},
		{"sidecar A 1 -; undo A - 1 unknown", 1, "A 1 over 1 -"},
		// A second one can go further back.
		{"sidecar A 1 2; sidecar A 2 3; undo A 3 2", 0, "A 1 over 2"},
	} {
		var got []string
		for _, pasts := range (Choice{Since: noon.Add(time.Duration(c.skip) * time.Minute)}).pastsOf(story(c.story)) {
			for _, p := range chooseAmong(pasts, survey.Selection{}) {
				if isPutBack(p) {
					got = append(got, p.Type, value(p.Was), "over")
					for _, left := range p.Left {
						got = append(got, value(left))
					}
				}
			}
		}
		require.Equal(t, c.want, strings.Join(got, " "), "%s, less %d", c.story, c.skip)
	}
}

func TestHistorySaysWhatIsMissingOrUnknown(t *testing.T) {
	all := journal.History{Entries: story("sidecar A 1 2; pin A 2 2; sidecar A 2 - unknown"), Gaps: []journal.Gap{{Why: journal.Dropped, End: noon}}}
	printed := func(since time.Time) string {
		h, err := HistoryOf([]Journal{{History: all}}, Choice{Since: since})
		require.NoError(t, err)
		return display.Text(h, false)
	}
	require.Regexp(t, `(?s)12:01:00Z .* 2 ttl=300 +\(only the claim changed\) .*12:02:00Z .*\(outcome unknown\)`, printed(time.Time{}))
	require.Contains(t, printed(noon.Add(-time.Hour)), "dropped its older entries, so changes up to 2026-01-10T12:00:00Z")
	require.NotRegexp(t, "dropped|damaged|lacks|12:00:00Z", printed(noon.Add(time.Second)))

	all.Gaps = []journal.Gap{{Why: journal.Damaged}, {Why: journal.Lost, Count: 1}}
	require.Regexp(t, "(?s)no such change.*damaged.*lacks 1 change ", printed(noon.Add(time.Hour)))
}
