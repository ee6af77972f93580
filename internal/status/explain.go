package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Explanation is why a name is as it is.
type Explanation struct {
	Name string `json:"name"`
	// Verdicts has a sentence for each record that exists or is wanted.
	Verdicts []string `json:"verdicts"`
	Dump

	spelt Spelling
}

// OK reports whether nothing is wrong with the name.
func (e Explanation) OK() bool { return !hasFault(e.Problems) }

// Explain draws the verdicts on a name from its dump.
func Explain(name string, d Dump) Explanation {
	e := Explanation{Name: name, Dump: d, spelt: d.spelling()}
	e.Settings, e.Verdicts = nil, e.verdicts()
	return e
}

func (e Explanation) verdicts() []string {
	var out []string
	if e.NotFresh != "" {
		out = append(out, "The name could not be read afresh, so this is from the cache: "+e.NotFresh)
	}
	stored := map[record.Place]bool{}
	for _, z := range e.Zones {
		if !z.Loaded {
			out = append(out, fmt.Sprintf("Zone %s has not been read, so what it holds is not known.", z.ID))
		}
		for _, r := range z.Records {
			stored[r.In("")], stored[r.In(strings.ToUpper(z.ID))] = true, true
			out = append(out, fmt.Sprintf("%s in %s %s, and %s.", r.Key, z.ID, ownershipOf(r), e.wish(z.ID, r.Key)))
			out = append(out, marksOf(r)...)
			out = append(out, e.retirementOf(z.ID, r)...)
		}
	}
	for _, w := range e.Wanted {
		switch {
		case stored[w.In(w.Horizon())]:
		case w.Split:
			out = append(out, fmt.Sprintf("%s does not exist in %s, and %s.", w.Key, w.Pin, e.wish(w.Pin, w.Key)))
		default:
			out = append(out, fmt.Sprintf("%s does not exist, and %s.", w.Key, e.wish(w.Pin, w.Key)))
		}
	}
	switch {
	case e.LeftOut:
		out = append(out, e.spelt.Of("The domain filters leave the name out, so nothing is written there; "+
			"see --domain-filter, --exclude-domains and --regex-domain-filter in both containers."))
	case e.Unlisted:
		out = append(out, "Some hosted zones cannot be listed, so this may be out of date. Last sync: "+
			display.Ago(e.LastSync)+".")
	case len(e.Zones) == 0:
		out = append(out, "No managed zone contains "+e.Name+"; check the name, and the zone filters.")
	case len(stored)+len(e.Wanted) == 0 && !slices.ContainsFunc(e.Zones, func(z ZoneDump) bool { return !z.Loaded }):
		out = append(out, fmt.Sprintf("%s does not exist, and %s. If it should, check the object's hostname, "+
			"that its status has a load balancer, and the controller's sources and filters.",
			e.Name, e.wish("", record.Key{})))
	}
	return out
}

func ownershipOf(r RecordDump) string {
	switch {
	case r.State == plan.Unowned:
		return "has no owner"
	case len(r.Claims) == 0:
		return "exists"
	case !r.Claims[0].Claims[0].Released.IsZero():
		return fmt.Sprintf("was released by %s until %s", r.Owner, r.Claims[0].Claims[0].Released.Format(time.RFC3339))
	case r.State == plan.Unstamped:
		return "has our owner id, but is not stamped as this cluster's, so it is never deleted from here"
	case r.State == plan.Ours:
		return "is ours"
	}
	return "is owned by " + r.Owner
}

// retirementOf spells the command for a record that this cluster has never
// wanted. It would take a name's other members too.
func (e Explanation) retirementOf(zone string, r RecordDump) []string {
	isOfTwin := func(p Problem) bool {
		return p.Cause == plan.CauseTwin && p.Zone == zone && p.Key == r.Key
	}
	isWanted := func(w index.WantedRecord) bool { return w.Type == r.Type }
	if r.State != plan.Unstamped || !slices.ContainsFunc(e.Problems, isOfTwin) ||
		slices.ContainsFunc(e.Wanted, isWanted) {
		return nil
	}
	return []string{fmt.Sprintf("If no other cluster wants it, read this plan, and then add --yes: "+
		"webhook retire --from=%s --take-down --zone=%s --type=%s %s", display.Quote(r.Owner),
		zone, r.Type, display.Literal(r.Name))}
}

// marksOf has a sentence for each hold, pin and protection of a record.
func marksOf(r RecordDump) (out []string) {
	st, from := plan.Ownership{Deciding: r.Claims}, ""
	if r.State.IsForeign() {
		from = "--from=" + display.Quote(st.Claims()[0].FullOwner()) + " "
	}
	for _, id := range st.Holds() {
		if r.State == plan.Unstamped {
			out = append(out, fmt.Sprintf("It is under the hold %s, which only the cluster that began it can approve.",
				id))
			continue
		}
		out = append(out, fmt.Sprintf("Its delete waits under the hold %s. Want it again, "+
			"or run in its owner's pod: webhook approve-deletes --hold=%s", id, display.Quote(id)))
	}
	if st.IsRestored() {
		out = append(out, "An undo has put it back. It is pinned until an object wants it as it stands, "+
			"or you run: webhook unpin "+from+display.Literal(r.Name))
	} else if st.IsPinned() {
		out = append(out, "It is pinned, so no sidecar changes, deletes or takes it. To let go, run: webhook unpin "+
			from+display.Literal(r.Name))
	}
	if st.IsProtected() {
		out = append(out, "It is protected, so no sidecar deletes or takes it. Remove the annotation "+
			"webhook-protect, or if the object is gone run: webhook unprotect "+from+display.Literal(r.Name))
	}
	return out
}

func (e Explanation) wish(zone string, key record.Key) string {
	i := slices.IndexFunc(e.Wanted, func(w index.WantedRecord) bool { return w.Key == key && w.IsFor(zone) })
	switch {
	case e.LastSync.IsZero():
		return "the controller has not said yet what it wants"
	case i < 0:
		return "the controller does not want it"
	case len(e.Wanted[i].Rivals) > 0:
		return strings.Join(e.Wanted[i].Objects(), " and ") + " want it, with different values"
	case e.Wanted[i].Resource == "":
		return "the controller wants it"
	}
	return e.Wanted[i].Resource + " wants it"
}

// Describe gives the verdicts, and then the evidence.
func (e Explanation) Describe(p *display.Page) {
	if len(e.Verdicts) > 0 {
		p.Table(display.Some, e.Verdicts[0])
		for _, verdict := range e.Verdicts[1:] {
			p.Row(verdict)
		}
	}
	describeLines(p, eachAlone(e.Problems), e.spelt)
	for _, z := range e.Zones {
		if len(z.Records)+len(z.Unconfirmed) > 0 {
			p.Table(display.Some, fmt.Sprintf("IN %s (scanned %.0fs ago)", z.ID, z.AgeSeconds), "DATA")
		}
		for _, r := range z.Records {
			p.Row(r.String(), r.Data())
			for _, cs := range r.Claims {
				for _, c := range cs.Claims {
					p.Row("  claim "+cs.Name, fmt.Sprintf("owner=%s resource=%s", c.FullOwner(), c.Resource))
				}
			}
		}
		for _, write := range z.Unconfirmed {
			p.Row("  unconfirmed "+write.String(), "written "+display.Ago(write.At))
		}
	}
	if len(e.Decisions) > 0 {
		p.Table(display.Some, "LAST DECISION", "ZONE", "RECORD", "WHEN", "REASON")
	}
	for _, d := range e.Decisions {
		action := string(d.Action)
		if d.DryRun {
			action += " (dry run)"
		}
		p.Row(action, d.Zone, d.String(), display.Ago(d.At), d.Reason)
	}
}
