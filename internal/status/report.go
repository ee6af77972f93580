package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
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

func (s Summary) printInherited(p *display.Page) {
	names := words(s.Settings[InheritedSetting])
	if len(names) > 0 {
		p.Section("FROM THE CONTROLLER", "VALUE")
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

// Print writes the status as tables.
func (s Summary) Print(w io.Writer) error {
	var p display.Page
	setting := func(name string) string { return fmt.Sprint(s.Settings[name]) }
	p.Row("OWNER", "CLUSTER", "POLICY", "DRY RUN", "VERSION", "LAST SYNC", "READY")
	p.Row(setting("txt-owner-id"), setting("cluster-id"), setting("policy"), setting("dry-run"),
		setting("version"), display.Ago(s.LastSync), cmp.Or(s.NotReady, "yes"))
	s.printInherited(&p)
	p.Section("ZONE", "ID", "SCANNED", "OURS", "UNSTAMPED", "FOREIGN", "UNOWNED", "UNCONFIRMED")
	for _, z := range s.Zones {
		scanned := "never"
		if z.Loaded {
			scanned = fmt.Sprintf("%.0fs ago", z.AgeSeconds)
		}
		p.Row(display.ZoneName(z.Zone), z.ID, scanned, strconv.Itoa(z.States[plan.Ours]),
			strconv.Itoa(z.States[plan.Unstamped]),
			strconv.Itoa(z.States[plan.Foreign]+z.States[plan.Conflict]), strconv.Itoa(z.States[plan.Unowned]),
			strconv.Itoa(len(z.Unconfirmed)))
	}
	for _, z := range s.Zones {
		if z.ToMove > 0 {
			p.Say(fmt.Sprintf("In %s, %s under an old naming or key. Keep the --also-txt-* flags until none has.",
				z.ID, display.Count(z.ToMove, "record has its claim", "records have their claims")))
		}
	}
	if len(s.Problems) == 0 {
		p.Say("No problems.")
	}
	held := map[record.Key]bool{}
	for _, hold := range s.Holds {
		for _, key := range hold.Records {
			held[key] = true
		}
	}
	printProblems(&p, slices.DeleteFunc(slices.Clone(s.Problems), func(x Problem) bool {
		return x.Cause == plan.CauseHeld && held[x.Key] || isMarked(x)
	}))
	s.printMarked(&p, plan.CausePinned, "PINNED RECORD", "pinned", letGoOfPinned)
	s.printMarked(&p, plan.CauseProtected, "PROTECTED RECORD", "protected, and not wanted",
		"To delete them, want them once without the annotation webhook-protect, "+
			"or run: webhook unprotect PATTERN --yes")
	objects := s.Objects()
	for _, hold := range s.Holds {
		p.Section("HELD DELETE", "TYPE", "SET", "OBJECT")
		for _, key := range hold.Records {
			p.Row(key.Name, key.Type, key.ID, objects[key])
		}
		SayWhy(&p, hold)
		p.Say(display.Count(len(hold.Records), "delete is held. If it is", "deletes are held. If they are") +
			" meant, run: webhook approve-deletes --hold=" + hold.ID)
	}
	return p.Print(w)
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

func SayWhy(p *display.Page, hold guard.Hold) {
	p.Say(fmt.Sprintf("Why %s holds a record: %s.", hold.ID, hold.Why))
}

const letGoOfPinned = "Once the objects say what you want, " +
	"let go with: webhook unpin PATTERN --yes (a drained record then gets its traffic back)"

// isMarked reports whether a problem says no more than that its record is pinned or protected.
func isMarked(x Problem) bool {
	return x.Reason == plan.PinnedReason || x.Reason == plan.ProtectedReason
}

func (s Summary) printMarked(p *display.Page, cause plan.Cause, heading, state, advice string) {
	marked := slices.DeleteFunc(slices.Clone(s.Problems), func(x Problem) bool {
		return x.Cause != cause || !isMarked(x)
	})
	if len(marked) == 0 {
		return
	}
	p.Section(heading, "ZONE", "SINCE")
	for _, x := range marked[:min(len(marked), display.MostAlike)] {
		p.Row(x.String(), x.Zone, display.Ago(x.Since))
	}
	p.Say(fmt.Sprintf("%s %s%s. %s", display.Count(len(marked), "record is", "records are"),
		state, display.NotListed(len(marked)), advice))
}

func printProblems(p *display.Page, problems []Problem) {
	if len(problems) > 0 {
		p.Section("PROBLEM", "ZONE", "RECORD", "SINCE", "REASON")
	}
	for _, x := range problems {
		p.Row(string(x.Cause), x.Zone, display.KeyText(x.Key), display.Ago(x.Since), x.Reason)
	}
}
