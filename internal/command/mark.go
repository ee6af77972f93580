package command

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

// Owner chooses whose records a command acts on. With no Owner, the records that match must have just one.
type Owner struct {
	// ID is an owner id, or OWNER/CLUSTER.
	ID string
	// Cluster, if set, leaves out the records that the owner's other clusters have stamped.
	Cluster string
}

func (h Owner) has(c claim.Claim) bool {
	if h.Cluster == "" {
		return c.Names(h.ID)
	}
	return (&plan.Rules{Owner: h.ID, Cluster: h.Cluster}).IsOurs(c)
}

func (h Owner) String() string { return claim.Claim{Owner: h.ID, Cluster: h.Cluster}.FullOwner() }

var markWarnings = map[plan.Action]string{
	plan.Pin:       pinNote,
	plan.Unpin:     "Once it is unpinned, a record follows its object again, and one that no object wants is deleted.",
	plan.Unprotect: "Once it is unprotected, a record that no object wants is deleted. An object that still has the annotation webhook-protect protects it again.",
}

const pinNote = "No sidecar changes or deletes a pinned record. Once its object says what you want, run the unpin command."

// Mark plans to pin, unpin or unprotect records.
func (z Zones) Mark(ctx context.Context, sel Selection, of Owner, action plan.Action) (*Repair, error) {
	s, chosen, err := z.choose(ctx, sel)
	if err != nil {
		return nil, err
	}
	if of.ID == "" {
		if of, err = soleOwner(chosen); err != nil {
			return nil, err
		}
	}
	owned := slices.DeleteFunc(slices.Clone(chosen), func(e entry) bool { return !slices.ContainsFunc(e.Claims(), of.has) })
	if len(owned) == 0 {
		return nil, of.whyUnowned(chosen, s.ownsNone(of.String(), chosen))
	}
	others := len(chosen) - len(owned)
	r := z.repair(owned, func(v plan.View, name string) plan.Plan {
		return z.Rules.Mark(v, name, sel.types, of.has, action)
	})
	if r.warning = markWarnings[action]; others > 0 {
		r.notes = []string{fmt.Sprintf("Left alone: %s that %s does not hold; --from names another owner.", count(others, "record", "records"), of)}
	}
	return r, nil
}

func soleOwner(chosen []entry) (Owner, error) {
	found := map[string]bool{}
	for _, e := range chosen {
		for _, c := range e.Claims() {
			if c.Owner != "" && !c.Unreadable() {
				found[c.Owner] = true
			}
		}
	}
	switch owners := slices.Sorted(maps.Keys(found)); len(owners) {
	case 0:
		return Owner{}, Owner{}.whyUnowned(chosen, fmt.Errorf("nobody owns the %s, and the mark is kept in a claim; run the adopt command first",
			count(len(chosen), "record that matches", "records that match")))
	case 1:
		return Owner{ID: owners[0]}, nil
	default:
		return Owner{}, fmt.Errorf("the records that match belong to %s; name one with --from", strings.Join(owners, " and "))
	}
}

// whyUnowned blames the naming flags or the key if they may hide the records' claims, and else returns the fallback.
func (h Owner) whyUnowned(chosen []entry, fallback error) error {
	for _, e := range chosen {
		switch {
		case e.lookalike != nil && (h.ID == "" || h.has(e.lookalike.Claims[0])):
			return fmt.Errorf("%s seems to have the claim %s, which %s would show; give the controller's naming flags", e.Key, e.lookalike.Name, e.lookalike.flags)
		case e.Claim.Unreadable():
			return fmt.Errorf("the claim of %s is encrypted with a key that we lack; %s", e.Key, giveKey)
		}
	}
	return fallback
}
