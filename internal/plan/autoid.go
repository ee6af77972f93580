package plan

import (
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Two clusters with one owner id and no cluster id look alike. The automatic id keeps each from deleting the
// other's records, and from nothing else: a cluster that is rebuilt must take over the names that it wants.

func (r *Rules) autoID() string {
	if r.AutoID == nil {
		return ""
	}
	return r.AutoID()
}

// lacksAutoID reports whether nothing shows that this cluster has wanted a record of our owner id. A sidecar with no
// automatic id may have left a delete under way, or one that needs an approval anyway. Those are ours to finish.
func (r *Rules) lacksAutoID(st Ownership) bool {
	c := st.Claim
	if c.AutoID == "" && (c.Hold != "" || !c.Released.IsZero() || st.Edited) {
		return false
	}
	id := r.autoID()
	return id != "" && c.AutoID != id
}

// NeverWanted reports whether a record is unstamped for want of our automatic id, and so may be another cluster's.
func (r *Rules) NeverWanted(st Ownership) bool {
	return st.State == Unstamped && st.Claim.Cluster == "" && r.lacksAutoID(st)
}

// HasYielded reports whether another cluster with our owner id has taken a record from this one. It stays the other's
// while both want one value. Otherwise an old cluster would take it back at a restart, and delete it at its own end.
func (r *Rules) HasYielded(st Ownership) bool {
	return r.NeverWanted(st) && st.Claim.FormerID == r.autoID()
}

// PredatesAutoID reports whether such a record has no cluster's automatic
// id. The stamp of a hold makes it ours to finish.
func (r *Rules) PredatesAutoID(st Ownership) bool { return r.NeverWanted(st) && st.Claim.AutoID == "" }

// NeverWantedReason names the ways out for such a record that is not wanted now either.
func (r *Rules) NeverWantedReason(key record.Key) string {
	return "it has our owner id, but this cluster has never wanted it, so it is not deleted; " +
		"if another cluster wants it, " +
		"give each its own --txt-owner-id or --cluster-id, and if none does, " +
		"run `webhook retire --from=" + display.Quote(r.Owner) + " --take-down " + display.Literal(key.Name) + "`"
}

// retargets reports whether a wanted A is to answer differently from the stored one. Its AAAA then goes
// even if this cluster has never wanted that, or the name would lead to two clusters.
func (p planner) retargets(a record.Set) bool {
	stored, exists := record.Find(p.At(a.Name), a.Key)
	return exists && stored.Data() != a.Data()
}
