package command

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
)

// Status is a running sidecar's zones and problems.
type Status struct{ provider.Dump }

// Beside the flags, the settings hold the names of those that came from the controller, and what of it was not read.
const (
	InheritedSetting = "inherited"
	UnreadSetting    = "controller-unread"
)

func (s Status) printInherited(p *page) {
	names := words(s.Settings[InheritedSetting])
	if len(names) > 0 {
		p.section("FROM THE CONTROLLER", "VALUE")
	}
	for _, name := range names {
		p.row("--"+name, strings.Join(words(s.Settings[name]), ", "))
	}
	if unread, _ := s.Settings[UnreadSetting].(string); unread != "" {
		p.say("The controller's flags may be missing, --dry-run included: " + unread)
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

func hasFault(problems []provider.Problem) bool {
	return slices.ContainsFunc(problems, func(p provider.Problem) bool { return p.Cause.IsFault() })
}

// OK reports whether the sidecar is ready, and has no fault.
func (s Status) OK() bool { return s.NotReady == "" && !hasFault(s.Problems) }

func ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return time.Since(t).Round(time.Second).String() + " ago"
}

// Print writes the status as tables.
func (s Status) Print(w io.Writer) error {
	var p page
	setting := func(name string) string { return fmt.Sprint(s.Settings[name]) }
	p.row("OWNER", "CLUSTER", "POLICY", "DRY RUN", "VERSION", "LAST SYNC", "READY")
	p.row(setting("txt-owner-id"), setting("cluster-id"), setting("policy"), setting("dry-run"), setting("version"), ago(s.LastSync), cmp.Or(s.NotReady, "yes"))
	s.printInherited(&p)
	p.section("ZONE", "ID", "SCANNED", "OURS", "UNSTAMPED", "FOREIGN", "UNOWNED", "UNCONFIRMED")
	for _, z := range s.Zones {
		scanned := "never"
		if z.Loaded {
			scanned = fmt.Sprintf("%.0fs ago", z.AgeSeconds)
		}
		p.row(zoneName(z.Zone), z.ID, scanned, strconv.Itoa(z.States[plan.Ours]), strconv.Itoa(z.States[plan.Unstamped]),
			strconv.Itoa(z.States[plan.Foreign]+z.States[plan.Conflict]), strconv.Itoa(z.States[plan.Unowned]), strconv.Itoa(len(z.Unconfirmed)))
	}
	for _, z := range s.Zones {
		if z.ToMove > 0 {
			p.say(fmt.Sprintf("In %s, %s under an old naming or key. Keep the --also-txt-* flags until none has.", z.ID, count(z.ToMove, "record has its claim", "records have their claims")))
		}
	}
	if len(s.Problems) == 0 {
		p.say("No problems.")
	}
	held := map[record.Key]bool{}
	for _, hold := range s.holds() {
		for _, key := range hold.Records {
			held[key] = true
		}
	}
	printProblems(&p, slices.DeleteFunc(slices.Clone(s.Problems), func(x provider.Problem) bool {
		return x.Cause == plan.CauseHeld && held[x.Key] || isMarked(x)
	}))
	s.printMarked(&p, plan.CausePinned, "PINNED RECORD", "pinned", letGoOfPinned)
	s.printMarked(&p, plan.CauseProtected, "PROTECTED RECORD", "protected, and not wanted",
		"To delete them, want them once without the annotation webhook-protect, or run: webhook unprotect PATTERN --yes")
	objects := s.objects()
	for _, hold := range s.holds() {
		p.section("HELD DELETE", "TYPE", "SET", "OBJECT")
		for _, key := range hold.Records {
			p.row(key.Name, key.Type, key.ID, objects[key])
		}
		sayWhy(&p, hold)
		p.say(count(len(hold.Records), "delete is held. If it is", "deletes are held. If they are") +
			" meant, run: webhook approve-deletes --hold=" + hold.ID)
	}
	return p.print(w)
}

// objects returns the object of each record that has a problem, as a held one does.
func (s Status) objects() map[record.Key]string {
	objects := map[record.Key]string{}
	for _, problem := range s.Problems {
		if problem.Resource != "" {
			objects[problem.Key] = problem.Resource
		}
	}
	return objects
}

func sayWhy(p *page, hold provider.Hold) {
	if hold.Why != "" { // a sidecar of 0.2.0 does not say
		p.say(fmt.Sprintf("Why %s holds a record: %s.", hold.ID, hold.Why))
	}
}

// holds allows for a sidecar of a release that had one hold at most.
func (s Status) holds() []provider.Hold {
	if len(s.Holds) == 0 && s.Hold.ID != "" {
		return []provider.Hold{s.Hold}
	}
	return s.Holds
}

const letGoOfPinned = "Once the objects say what you want, let go with: webhook unpin PATTERN --yes (a drained record then gets its traffic back)"

// isMarked reports whether a problem says no more than that its record is pinned or protected.
func isMarked(x provider.Problem) bool {
	return x.Reason == plan.PinnedReason || x.Reason == plan.ProtectedReason
}

func (s Status) printMarked(p *page, cause plan.Cause, heading, state, advice string) {
	marked := slices.DeleteFunc(slices.Clone(s.Problems), func(x provider.Problem) bool { return x.Cause != cause || !isMarked(x) })
	if len(marked) == 0 {
		return
	}
	p.section(heading, "ZONE", "SINCE")
	for _, x := range marked[:min(len(marked), mostAlike)] {
		p.row(x.String(), x.Zone, ago(x.Since))
	}
	p.say(fmt.Sprintf("%s %s%s. %s", count(len(marked), "record is", "records are"), state, notListed(len(marked)), advice))
}

func printProblems(p *page, problems []provider.Problem) {
	if len(problems) > 0 {
		p.section("PROBLEM", "ZONE", "RECORD", "SINCE", "REASON")
	}
	for _, x := range problems {
		p.row(string(x.Cause), x.Zone, keyText(x.Key), ago(x.Since), x.Reason)
	}
}

// Approved is the set of deletes that an approval covers.
type Approved struct{ provider.Hold }

// OK is always true: an approval that fails is an error.
func (Approved) OK() bool { return true }

// Print lists the deletes.
func (a Approved) Print(w io.Writer) error {
	var p page
	p.section("APPROVED DELETE", "TYPE", "SET")
	for _, key := range a.Records {
		p.row(key.Name, key.Type, key.ID)
	}
	p.say(fmt.Sprintf("These %d go ahead on the next sync, unless they are wanted again by then.", len(a.Records)))
	return p.print(w)
}
