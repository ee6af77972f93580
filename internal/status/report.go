package status

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Summary is a running sidecar's zones and problems.
type Summary struct{ Dump }

// Beside the flags, the settings hold the names of those that came from the controller, and what of it was not read.
const (
	InheritedSetting = "inherited"
	UnreadSetting    = "controller-unread"
)

func (s Summary) describeInherited(p *display.Page) {
	names := words(s.Settings[InheritedSetting])
	if len(names) > 0 {
		p.Table(2*display.Few, "FROM THE CONTROLLER", "VALUE")
	}
	for _, name := range names {
		p.Row("--"+name, strings.Join(words(s.Settings[name]), ", "))
	}
	if unread, _ := s.Settings[UnreadSetting].(string); unread != "" {
		p.Say("The controller's flags may be missing, --dry-run included: " + unread)
	}
}

// words spells a setting, or each item of a list, whether or not it has been through JSON.
func words(setting any) (out []string) {
	switch value := setting.(type) {
	case nil:
	case []string:
		out = value
	case []any:
		for _, item := range value {
			out = append(out, fmt.Sprint(item))
		}
	default:
		out = []string{fmt.Sprint(value)}
	}
	return out
}

func hasFault(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return p.Cause.IsFault() })
}

// OK reports whether the sidecar is ready, and has no fault.
func (s Summary) OK() bool { return s.NotReady == "" && !hasFault(s.Problems) }

// Describe takes under 100 lines, unless the page is to have all.
func (s Summary) Describe(p *display.Page) {
	setting := func(name string) string { return fmt.Sprint(s.Settings[name]) }
	p.Table(1, "OWNER", "CLUSTER", "POLICY", "DRY RUN", "VERSION", "LAST SYNC", "READY")
	p.Row(setting("txt-owner-id"), setting("cluster-id"), setting("policy"), setting("dry-run"),
		setting("version"), display.Ago(s.LastSync), cmp.Or(s.NotReady, "yes"))
	s.describeInherited(p)
	s.describeZones(p)
	switch {
	case !s.OK():
	case s.LastSync.IsZero():
		p.Say("No problems so far, but the controller has not synced yet.")
	default:
		p.Say("No problems.")
	}
	describeLines(p, linesFor(p, s.Problems), s.spelling())
	if len(s.Holds) > 0 {
		p.Table(display.Few, "HELD DELETE", "HOLD", "OBJECT")
		objects := s.Objects()
		for _, hold := range s.Holds {
			for _, key := range hold.Records {
				p.Row(key.String(), hold.ID, objects[key])
			}
		}
	}
}

func (d Dump) spelling() Spelling { return d.Settings["chart"] == true }

func (s Summary) describeZones(p *display.Page) {
	if len(s.Zones) > 0 {
		p.Table(display.Few, "ZONE", "ID", "SCANNED", "OURS", "UNSTAMPED", "FOREIGN", "UNOWNED", "UNCONFIRMED")
	}
	toMove := 0
	for _, z := range s.Zones {
		scanned := "never"
		if z.Loaded {
			scanned = fmt.Sprintf("%.0fs ago", z.AgeSeconds)
		}
		p.Row(display.ZoneName(z.Zone), z.ID, scanned, strconv.Itoa(z.States[plan.Ours]),
			strconv.Itoa(z.States[plan.Unstamped]),
			strconv.Itoa(z.States[plan.Foreign]+z.States[plan.Conflict]), strconv.Itoa(z.States[plan.Unowned]),
			strconv.Itoa(len(z.Unconfirmed)))
		toMove += z.ToMove
	}
	if toMove > 0 {
		p.Say(display.Count(toMove, "record has its claim", "records have their claims") +
			" under an old naming or key. Keep the --also-txt-* flags until none has.")
	}
}

// Printed is a [Summary] as the status command shows it. The sidecar prints it, since the problems may be many.
type Printed struct {
	Text string `json:"text"`
	OK   bool   `json:"ok"`
}

// Objects returns the object of each record that has a problem, as a held one does.
func (s Summary) Objects() map[record.Key]string {
	objects := map[record.Key]string{}
	for _, problem := range s.Problems {
		if problem.Resource != "" {
			objects[problem.Key] = problem.Resource
		}
	}
	return objects
}
