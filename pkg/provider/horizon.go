package provider

import (
	"fmt"
	"slices"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
)

// A name has a split horizon while its objects name different zones for one kind of record. The controller
// then sees each zone's copy as a record of its own. It lists before it says what it wants, so in the sync
// in which a split begins or ends it asks to delete the records in one form, and to create them in the other.

// drafted is an endpoint whose records are known.
type drafted struct {
	ask
	translate.Draft
}

func (q ask) object() string { return q.Labels[endpoint.ResourceLabelKey] }

// splitKinds returns the kinds of record at one name for which the drafts name different zones.
// The other registries would lose track of a record as its form changes, so they have none.
func (a *adjuster) splitKinds(drafts []drafted, all index.Copies) (split []record.Key) {
	if len(drafts) < 2 || a.rules.Plain {
		return nil
	}
	zones := map[record.Key]string{}
	for i := range drafts {
		d := &drafts[i]
		if d.Zone() == "" && d.lookup.recovery().Lack != translate.NoLack {
			keepHorizon(d, drafts, all.OfKind(d.Kind()).Ours())
		}
		switch first := zones[d.Kind()]; {
		case first == "":
			zones[d.Kind()] = d.Zone()
		case d.Zone() != "" && d.Zone() != first:
			split = append(split, d.Kind())
		}
	}
	return split
}

// keepHorizon keeps a record whose settings are not known in the one zone
// that has its object's copy, if another object that is still there has the record in another.
func keepHorizon(d *drafted, drafts []drafted, ours index.Copies) {
	zone, hasOther := "", false
	for _, c := range ours {
		switch {
		case !c.Claim.IsOf(d.object()):
			hasOther = hasOther || slices.ContainsFunc(drafts, func(o drafted) bool { return c.Claim.IsOf(o.object()) })
		case zone == "":
			zone = c.ZoneID()
		case zone != c.ZoneID():
			return
		}
	}
	if hasOther && zone != "" {
		d.KeepIn(zone)
	}
}

// noticeHomeless tells of an endpoint that names no zone, under a split horizon.
func (a *adjuster) noticeHomeless(d *drafted) {
	for key := range d.Keys {
		a.notices = append(a.notices, status.Problem{
			Key: key, Subject: d.object(), Cause: plan.CauseInvalid, Resource: d.object(),
			Reason: "it is not written, because other objects have this host in zones of their own; " +
				"name its zone with aws-hosted-zone-id, or give it another host",
		})
	}
}

// placeSplitDrop deletes those of our copies that are wanted in neither form. One whose
// object wants it in another zone leaves only once it is there, or to make way.
func (pl *placement) placeSplitDrop(at record.Place) {
	all := pl.index.At(at.Name)
	for _, c := range all.Within(at.Zone).Of(at.Key).Ours() {
		if pl.wanted.HasIn(c.ZoneID(), at.Key) {
			continue
		}
		home := pl.wanted.HomeOf(c)
		succeeds := func(w index.WantedRecord) bool { return w.Kind() == at.Kind() && w.IsFor(c.ZoneID()) }
		if home == "" || slices.ContainsFunc(pl.wanted.At(at.Name), succeeds) ||
			len(all.Within(home).OfKind(at.Key).Ours()) > 0 {
			pl.leave(c, home != "")
			continue
		}
		pl.settle(c.Zone.Zone(), plan.Outcome{Key: at.Key, Action: plan.Defer, Cause: plan.CauseBlocked,
			Reason: fmt.Sprintf(status.LeavingReason, home)})
	}
}

// leave deletes a copy that is not wanted in its zone. It gets no grace if its record has only moved.
func (pl *placement) leave(c index.Copy, moved bool) {
	at := pl.drop(c.Zone, c.Set.Key)
	if moved {
		at.Moved = append(at.Moved, c.Set.Key)
	}
}
