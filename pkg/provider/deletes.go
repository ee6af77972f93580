package provider

import (
	"maps"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// This file tells the deletion guard of a request's deletes, and applies its verdict.

// noteDrop adds one copy of ours to the delete of its record.
func (pl *placement) noteDrop(c index.Copy, resource string) {
	key := c.Set.Key
	at, d := pl.at(c.Zone, key.Name), pl.deletes[key]
	d.Resource = resource
	if c.IsDeletable() && !at.Replaces(key) {
		d.Scopes = pl.limits.AppendScopes(d.Scopes, c.ZoneID(), c.Claim.Resource)
	}
	_, known := pl.deletes[key]
	d.Released = !c.Claim.Released.IsZero() && (d.Released || !known)
	kept := c.IsPinned() || c.IsProtected()
	switch d.Kept = kept && (d.Kept || !known); {
	case kept:
	case c.Edited && (c.State == ownership.Ours || at.Replaces(key)):
		// The guard withholds the drop until just this value is approved.
		d.Edited, d.Revision, at.Approved = d.Edited+c.Set.Digest(), d.Revision+c.Claim.Revision, append(at.Approved, c.Set)
	case len(c.Holds()) == 0 && c.IsDeletable() && !pl.plain:
		pl.unstamped[located{c.ZoneID(), key}] = true
	}
	d.Stamps = append(d.Stamps, c.Holds()...)
	pl.deletes[key] = d
}

// noteWanted looks at what a name has already, as one of its records is placed in a zone.
func (pl *placement) noteWanted(z *consistency.Zone, key record.Key, atName index.Copies) {
	var scopes []guard.Scope
	isNew, isStamped := true, false
	for _, c := range atName {
		if c.IsDeletable() {
			scopes, isNew = pl.limits.AppendScopes(scopes, c.ZoneID(), c.Claim.Resource), isNew && c.Zone != z
		}
		isStamped = isStamped || c.Set.Key == key && len(c.Holds()) > 0
	}
	if pl.limits.Window > 0 {
		pl.counted[key.Name] = scopes
	}
	if isNew || isStamped {
		pl.hidesHold[place{z.Zone().ID, key.Name}] = true
	}
}

// added counts the names that the request gives us, for the window. One whose last write failed may well fail again.
func (pl *placement) added(failed []Problem) guard.Census {
	failing, byName, census := map[record.Key]bool{}, map[string][]guard.Scope{}, guard.Census{}
	for _, f := range failed {
		failing[f.Key] = true
	}
	for where, at := range pl.requests {
		for _, w := range at.Put {
			if pl.limits.Window > 0 && !failing[w.Set.Key] {
				byName[where.name] = pl.limits.AppendScopes(byName[where.name], where.zone, w.Claim.Resource)
			}
		}
	}
	for name, scopes := range byName {
		census.Add(slices.DeleteFunc(scopes, func(s guard.Scope) bool { return slices.Contains(pl.counted[name], s) }))
	}
	return census
}

// obey turns each held delete into a stamp where one is lacking, and takes it out elsewhere.
func (pl *placement) obey(v guard.Verdict) {
	for key, id := range v.Held {
		pl.hasStamp = pl.hasStamp || slices.Contains(pl.deletes[key].Stamps, id)
	}
	for where, at := range pl.requests {
		at.ApprovedHolds = v.Approved
		at.Approved = slices.DeleteFunc(at.Approved, func(s record.Set) bool {
			_, held := v.Held[s.Key]
			return held
		})
		at.Drop = slices.DeleteFunc(at.Drop, func(key record.Key) bool {
			id, held := v.Held[key]
			if id == "" || !pl.unstamped[located{where.zone, key}] {
				return held
			}
			if at.Holds == nil {
				at.Holds = map[record.Key]string{}
			}
			at.Holds[key] = id
			return false
		})
	}
}

// dropOnly takes out each delete that is not as the guard checked it. The controller asks for it again.
func (pl *placement) dropOnly(checked map[record.Key]guard.Delete) {
	for _, at := range pl.requests {
		at.Drop = slices.DeleteFunc(at.Drop, func(key record.Key) bool {
			d, was := pl.deletes[key], checked[key]
			return d.Edited != was.Edited || d.Kept != was.Kept || len(d.Scopes) > len(was.Scopes)
		})
	}
}

// stamps returns the part of the request that stamps holds.
func (pl *placement) stamps() *placement {
	part := &placement{requests: map[place]*ownership.Request{}}
	for where, at := range pl.requests {
		if len(at.Holds) > 0 {
			part.requests[where] = &ownership.Request{Drop: slices.SortedFunc(maps.Keys(at.Holds), record.Key.Compare), Holds: at.Holds}
		}
	}
	return part
}

// shrinks reports whether a drop will be made, and counts for the guard.
func (pl *placement) shrinks(at *ownership.Request, key record.Key) bool {
	return at.Holds[key] == "" && len(pl.deletes[key].Scopes) > 0 && !pl.deletes[key].Kept
}
