package provider

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// This file keeps what is private out of the public zones.

// rememberedBoth bounds [Provider.sentToBoth]. A record that is forgotten stays private.
const rememberedBoth = 1 << 15

// markPrivate is the mark of a record that is in several private zones and no public one, and of one that is wanted so.
const markPrivate = "private"

// zonesFor returns the zones to write a record to, and whether it is kept out of the public ones.
// all is what its name has.
func (p *Provider) zonesFor(
	ix index.Index, key record.Key, w translate.Wanted, all index.Copies,
) ([]*consistency.Zone, bool) {
	zones := ix.Targets(key, w.OnlyZone, all.Of(key).Ours())
	if w.OnlyZone != "" || !ix.Kin(all, key, w.TakeOverFrom, time.Now()).ArePrivate() || p.sentToBoth.Contains(key) {
		return zones, false
	}
	return index.PrivateOf(zones), slices.ContainsFunc(zones, index.IsPublic)
}

// noteBoth reports whether a record's claims are to say that it was sent to both a public and a private zone.
func (p *Provider) noteBoth(ix index.Index, w translate.Wanted, zones []*consistency.Zone, ours index.Copies) bool {
	key := w.Set.Key
	public := slices.ContainsFunc(zones, index.IsPublic) || ix.Awaited(key.Name) != ""
	both := w.OnlyZone == "" && public && len(index.PrivateOf(zones)) > 0 &&
		(!ours.ArePrivate() || p.sentToBoth.Contains(key))
	if both && p.rules.Plain {
		p.sentToBoth.Add(key, struct{}{})
	} else {
		p.sentToBoth.Remove(key)
	}
	return both
}

// unseenPrivate says why a record that seems new may well be in a private zone, and so cannot be published yet.
// Otherwise it returns "".
func unseenPrivate(ix index.Index, w translate.Wanted, zones []*consistency.Zone, all index.Copies) string {
	const waits = "it is not published while it may exist only in a private zone: %s; " +
		"mend that, or name a zone with aws-hosted-zone-id"
	if w.OnlyZone != "" || !slices.ContainsFunc(zones, index.IsPublic) {
		return ""
	}
	if len(ix.Kin(all, w.Set.Key, w.TakeOverFrom, time.Now())) > 0 {
		return ""
	}
	for _, z := range index.PrivateOf(zones) {
		if !z.Loaded {
			return fmt.Sprintf(waits, "zone "+z.Zone().ID+" has not been read")
		}
	}
	if identity := ix.Awaited(w.Set.Name); identity != "" {
		return fmt.Sprintf(waits, "the zones of "+identity+" have not been listed")
	}
	return ""
}

// noticePrivate tells of a record that is kept out of a public zone which is known to lack it.
func (a *adjuster) noticePrivate(w index.WantedRecord) {
	for _, z := range a.index.Suitable(w.Key) {
		if index.IsPublic(z) && z.Loaded {
			a.notices = append(a.notices, status.Problem{
				Zone: z.Zone().ID, Key: w.Key, Cause: plan.CauseNotice, Resource: w.Resource,
				Reason: "it, or the record that it succeeds, exists only in a private zone, " +
					"so it is not added to this public one; " +
					"name the private zone with aws-hosted-zone-id to end this notice, " +
					"or name this one to move it here, and then none to have it in both",
			})
		}
	}
}

// checkUnread refuses to make a record public, to add values to a public one, or to end a split
// horizon, while its object cannot be read: that may name a private zone, or the controller may have merged it with one that does.
func (a *adjuster) checkUnread(q ask, w translate.Wanted, zones []*consistency.Zone, ours index.Copies) error {
	recovery := q.lookup.recovery()
	if recovery.Lack != translate.LookupFailed {
		return nil
	}
	publishes := func(z *consistency.Zone) bool {
		c, present := ours.In(z)
		return index.IsPublic(z) &&
			(!present && w.OnlyZone == "" || present && adds(w.Set.Values, c.Set.CanonicalValues()))
	}
	if !slices.ContainsFunc(zones, publishes) && (w.OnlyZone != "" || !ours.AreSplit()) {
		return nil
	}
	if !a.index.MayHavePrivateZone(w.Set.Name) {
		return nil
	}
	return fmt.Errorf("it waits until its object can be read, because it may be meant for a private zone alone: %w",
		recovery.Err)
}

// adds reports whether the values are all the stored ones, and more.
func adds(values, stored []string) bool {
	dropped := func(value string) bool { return !slices.Contains(values, value) }
	return len(stored) > 0 && len(values) > len(stored) && !slices.ContainsFunc(stored, dropped)
}

// checkMerged refuses a record whose targets come from objects that disagree on its zone.
func (a *adjuster) checkMerged(q ask, key record.Key) error {
	if q.lookup == nil || len(q.lookup.merged) == 0 {
		return nil
	}
	suitable := a.index.Suitable(key)
	// To name a public zone, or the only one, hides nothing from an object that names none.
	agreesWithNone := func(id string) bool {
		return slices.ContainsFunc(suitable, func(z *consistency.Zone) bool {
			return strings.EqualFold(z.Zone().ID, id) && (index.IsPublic(z) || len(suitable) == 1)
		})
	}
	var named []string
	for _, part := range q.lookup.merged {
		if id := route53.TypedZoneID(part.Zone); id != "" && !slices.Contains(named, id) {
			named = append(named, id)
		}
	}
	namesNone := slices.ContainsFunc(q.lookup.merged, func(part kube.Part) bool { return part.Zone == "" })
	if len(named) == 0 || len(named) == 1 && (!namesNone || agreesWithNone(named[0])) {
		return nil
	}
	return fmt.Errorf("the controller has merged the targets of objects that name different zones: %s; "+
		"give each its own set-identifier, so that each zone gets its own record, or the same aws-hosted-zone-id", describeParts(q.lookup.merged))
}

// describeParts names the first few objects of each zone.
func describeParts(parts []kube.Part) string {
	const few = 3
	var texts []string
	shown := map[string]int{}
	for _, part := range parts {
		zone := "none"
		if part.Zone != "" {
			zone = fmt.Sprintf("%q", display.Clip(part.Zone))
		}
		shown[zone]++
		if shown[zone] <= few {
			texts = append(texts, part.Resource+" names "+zone)
		}
	}
	return strings.Join(texts, ", ")
}
