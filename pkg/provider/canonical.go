package provider

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// This file gives each wanted endpoint the form in which the list has it.

// adjuster makes one adjustment.
type adjuster struct {
	*Provider
	*adjustment
	index       index.Cursor
	zonesListed bool
	pairs       []pair
}

// pair is the in-zone aliases that we made from a CNAME, an A and an AAAA.
// It can lose a half once all that is wanted is known.
type pair struct {
	draft  *translate.Draft
	halves *[]*endpoint.Endpoint
}

func (p *Provider) newAdjustment(snap consistency.Snapshot, asks []ask) *adjustment {
	ix := index.New(p.rules, snap)
	done := &adjustment{
		views: snap.Version, autoID: p.knownAutoID(), wanted: index.NewWanted(len(asks)), checks: p.newAttacher(ix),
	}
	a := &adjuster{Provider: p, adjustment: done, index: index.Cursor{Index: ix}, zonesListed: snap.Listed}
	answers := make([][]*endpoint.Endpoint, len(asks))
	for len(asks) > 0 {
		n := 1
		for n < len(asks) && asks[n].name == asks[0].name {
			n++
		}
		a.adjustName(asks[:n], answers)
		asks = asks[n:]
	}
	a.dropHopelessAliases()
	a.noticeRivals()
	done.answer, _ = json.Marshal(append([]*endpoint.Endpoint{}, slices.Concat(answers...)...)) // strings and numbers cannot fail
	return done
}

// adjustName answers the endpoints of one name, each at its position.
func (a *adjuster) adjustName(asks []ask, answers [][]*endpoint.Endpoint) {
	all := a.index.At(asks[0].name)
	drafts := make([]drafted, 0, len(asks))
	for _, q := range asks {
		draft, err := a.translator.Draft(q.Endpoint, q.lookup.recovery(), func(key record.Key) *record.Set {
			copies := all.Of(key)
			return a.stored(key, copies, copies.Ours()).Set
		})
		if err != nil {
			answers[q.position] = []*endpoint.Endpoint{q.Endpoint} // the apply refuses it
		} else {
			drafts = append(drafts, drafted{q, draft})
		}
	}
	split := a.splitKinds(drafts, all)
	for i := range drafts {
		switch d := &drafts[i]; {
		case !slices.Contains(split, d.Kind()):
			a.adjust(d, all, "", &answers[d.position])
		case d.Zone() != "":
			a.adjust(d, all.Within(d.Zone()), d.Zone(), &answers[d.position])
		default:
			a.noticeHomeless(d)
		}
	}
}

// adjust answers one endpoint. Under a split horizon it has that zone, and all has only the copies there.
func (a *adjuster) adjust(d *drafted, all index.Copies, horizon string, answer *[]*endpoint.Endpoint) {
	q, ep, draft := d.ask, d.Endpoint, &d.Draft
	var out []*endpoint.Endpoint
	managed := false
	for key := range draft.Keys {
		if a.skips(key.Type) {
			// To leave it out would have it deleted by a controller that does not skip it after all.
			out = append(out, translate.InHorizon(horizon, translate.Refused(key, ep, errSkipped)))
			continue
		}
		respelt := !managed && (key.Type != ep.RecordType || key.ID != ep.SetIdentifier || horizon != "")
		wanted := index.WantedRecord{Key: key, Resource: q.object(), Pin: horizon, Split: horizon != "", Respelt: respelt}
		out = append(out, translate.InHorizon(horizon, a.canonical(q, draft, wanted, all)))
		managed = true
	}
	if len(draft.Notices) > 0 && managed {
		a.notices = append(a.notices, draft.Notices...)
	}
	if a.index.IsOutside(q.name) {
		return // the controller would plan it, and with --events-emit announce it as ready
	}
	*answer = out
	if slices.ContainsFunc(out, func(half *endpoint.Endpoint) bool { return a.translator.IsInZonePair(draft, half) }) {
		a.pairs = append(a.pairs, pair{draft, answer})
	}
}

// canonical returns the endpoint for one record, and notes it as wanted.
func (a *adjuster) canonical(
	q ask, draft *translate.Draft, wanted index.WantedRecord, all index.Copies,
) *endpoint.Endpoint {
	ep, key := q.Endpoint, wanted.Key
	copies := all.Of(key)
	ours := copies.Ours()
	if own := ours.Within(draft.Zone()); ours.AreSplit() && len(own) > 0 {
		ours = own // the others are what is left of a split horizon
	}
	if len(ours) == 0 && slices.ContainsFunc(all, isUnowned) {
		a.wantsUnowned = true
	}
	var otherChecks []string
	w, err := a.translator.Complete(draft, key, func() translate.Stored { return a.stored(key, copies, ours) },
		a.checks.chooser(copies, &otherChecks))
	zones, private := a.zonesFor(a.index.Index, key, w, all)
	if len(copies) == 0 && slices.ContainsFunc(all,
		func(c index.Copy) bool { return !c.IsOurs() && !index.IsPublic(c.Zone) }) {
		a.passing = true // whether it may succeed that record depends on the time and the memory
	}
	if err == nil {
		err = cmp.Or(a.checkMerged(q, key), a.checkUnread(q, w, zones, ours))
	}
	if err != nil {
		w.Set = record.Set{} // so that no stored copy passes for what is wanted
	}
	wanted.Pin, wanted.Private = cmp.Or(wanted.Pin, w.OnlyZone), private
	wanted.TakeOverFrom, wanted.Protected = w.TakeOverFrom, w.Claim.Protected
	a.wanted.Add(wanted.Like(w.Set, w.AnyTTL))
	for _, id := range otherChecks { // the copy in another account is as wanted with that account's check
		there := w.Set
		there.HealthCheck = id
		a.wanted.Add(wanted.Like(there, w.AnyTTL))
	}
	if err != nil {
		return translate.Refused(key, ep, err)
	}

	onlyZone := ""
	if len(zones) == 1 {
		onlyZone = zones[0].Zone().ID
	}
	marks := translate.Marks{Protected: w.Claim.Protected}
	switch {
	case wanted.Split:
	case w.OnlyZone != "" && (len(ours) == 0 || len(zones) == 0 || !slices.Equal(zones, a.index.Suitable(key))):
		marks.OnlyZone = w.OnlyZone
	case private && len(zones) == 1:
		marks.OnlyZone = onlyZone
	case private:
		marks.Rewrite = markPrivate
	}
	if private {
		a.noticePrivate(wanted)
	}
	if len(w.TakeOverFrom) > 0 && (len(ours) == 0 || ours.MissAny(zones)) {
		marks.TakeOverFrom = w.TakeOverFrom
	}
	if len(ours) > 0 && ours[0].State == plan.Ours && a.opts.Objects != nil && !a.rules.Plain &&
		!ours[0].IsPinned() && !ours[0].Claim.IsOf(wanted.Resource) {
		a.passing = true // the answer rests on Kubernetes
		if a.hasPassedOn(ours[0].Claim, key.Name, wanted.Resource) {
			marks.Rewrite = "object"
		}
	}
	if len(ours) > 0 && differsOnlyInCase(ours[0].Set.CanonicalValues(), w.Set.Values) {
		marks.Rewrite = "case" // the controller compares targets without regard to case
	}
	out := a.translator.Endpoint(w.Set, onlyZone, marks, draft.Labels())
	if ep.RecordTTL == 0 {
		out.RecordTTL = 0
	}
	return out
}

func (a *adjuster) stored(key record.Key, copies, ours index.Copies) translate.Stored {
	switch {
	case len(ours) > 0:
		return translate.Stored{
			Set: new(ours[0].Undrained(ours[0].Set)), Zone: ours[0].ZoneID(), OnlyOurs: len(ours) == 1,
		}
	case len(copies) > 0:
		return translate.Stored{Set: new(copies[0].Undrained(copies[0].Set)), Zone: copies[0].ZoneID()}
	}
	zones := a.index.Suitable(key)
	return translate.Stored{Unread: !a.zonesListed ||
		len(zones) > 0 && !slices.ContainsFunc(zones, func(z *consistency.Zone) bool { return z.Loaded })}
}

// noticeRivals tells each of the objects that want one record with different values.
func (a *adjuster) noticeRivals() {
	for name := range a.wanted.Names {
		for _, w := range a.wanted.At(name) {
			twin, _ := a.wanted.Find(w.Pin, w.OtherFamily())
			if len(w.Rivals) == 0 || w.Type == record.AAAA && len(twin.Rivals) > 0 || !a.manages(name) {
				continue
			}
			objects := w.Objects()
			reason := display.Clip(strings.Join(objects, " and ")) + " want it with different values, and only one " +
				"gets it; give them different hosts, or each a set-identifier and an aws-weight, " +
				"or each its own aws-hosted-zone-id"
			for _, object := range objects {
				a.notices = append(a.notices, status.Problem{
					Zone: w.Horizon(), Key: w.Key, Subject: object, Cause: plan.CauseNotice, Reason: reason, Resource: object,
				})
			}
		}
	}
}

func differsOnlyInCase(a, b []string) bool {
	return !slices.Equal(a, b) && slices.EqualFunc(a, b, strings.EqualFold)
}

// dropHopelessAliases takes back the half of an in-zone pair whose target has
// only the other address family. Route 53 would reject it, and its twin with it.
func (a *adjuster) dropHopelessAliases() {
	exists := func(horizon string, key record.Key) bool {
		isStored := func(c index.Copy) bool { return c.Set.Type == key.Type }
		isWanted := func(w index.WantedRecord) bool { return w.Type == key.Type && (horizon == "" || w.IsFor(horizon)) }
		return slices.ContainsFunc(a.index.At(key.Name).Within(horizon), isStored) ||
			slices.ContainsFunc(a.wanted.At(key.Name), isWanted)
	}
	other := map[string]string{record.A: record.AAAA, record.AAAA: record.A}
	for again := true; again; {
		again = false
		for _, p := range a.pairs {
			*p.halves = slices.DeleteFunc(*p.halves, func(ep *endpoint.Endpoint) bool {
				if !a.translator.IsInZonePair(p.draft, ep) {
					return false
				}
				at, target := translate.PlaceOf(ep), ep.Targets[0]
				if exists(at.Zone, record.Key{Name: target, Type: ep.RecordType}) ||
					!exists(at.Zone, record.Key{Name: target, Type: other[ep.RecordType]}) {
					return false
				}
				a.wanted.Remove(at.Zone, at.Key)
				again = true
				return true
			})
		}
	}
}
