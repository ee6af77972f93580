package ownership

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Two clusters with one owner id and no cluster id look alike. The automatic id keeps each from deleting the
// other's records, and from nothing else: a cluster that is rebuilt must take over the names that it wants.

// NewAutoID returns the automatic id of the cluster that a text identifies, or "" for none. It is short, since every claim holds it.
func NewAutoID(cluster string) string {
	const length = 6
	if cluster == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(cluster))
	return strings.ToLower(base32.HexEncoding.EncodeToString(sum[:])[:length])
}

func (r *Rules) autoID() string {
	if r.AutoID == nil {
		return ""
	}
	return r.AutoID()
}

// lacksAutoID reports whether nothing shows that this cluster has wanted a record of our owner id. A sidecar with no
// automatic id may have left a delete under way, or one that needs an approval anyway. Those are ours to finish.
func (r *Rules) lacksAutoID(st Standing) bool {
	c := st.Claim
	if c.AutoID == "" && (c.Hold != "" || !c.Released.IsZero() || st.Edited) {
		return false
	}
	id := r.autoID()
	return id != "" && c.AutoID != id
}

// NeverWanted reports whether a record is unstamped for want of our automatic id, and so may be another cluster's.
func (r *Rules) NeverWanted(st Standing) bool {
	return st.State == Unstamped && st.Claim.Cluster == "" && r.lacksAutoID(st)
}

// formerFor returns the id that the claim's successor is to name as the former, given that of the cluster which writes it.
func (c Claim) formerFor(id string) string {
	if c.AutoID == id {
		return c.formerID
	}
	return c.AutoID
}

// HasYielded reports whether another cluster with our owner id has taken a record from this one. It stays the other's
// while both want one value. Otherwise an old cluster would take it back at a restart, and delete it at its own end.
func (r *Rules) HasYielded(st Standing) bool {
	return r.NeverWanted(st) && st.Claim.formerID == r.autoID()
}

// PredatesAutoID reports whether such a record has no cluster's automatic id. The stamp of a hold makes it ours to finish.
func (r *Rules) PredatesAutoID(st Standing) bool { return r.NeverWanted(st) && st.Claim.AutoID == "" }

// NeverWantedReason names the ways out for such a record that is not wanted now either.
func (r *Rules) NeverWantedReason() string {
	return "it has our owner id, but this cluster has never wanted it, so it is not deleted; if another cluster wants it, " +
		"give each its own --txt-owner-id or --cluster-id, and if none does, run retire --from=" + r.Owner + " --take-down with its name"
}

// retargets reports whether a wanted A is to answer differently from the stored one. Its AAAA then goes
// even if this cluster has never wanted that, or the name would lead to two clusters.
func (p planner) retargets(a record.Set) bool {
	stored, exists := record.Find(p.At(a.Name), a.Key)
	return exists && stored.Data() != a.Data()
}
