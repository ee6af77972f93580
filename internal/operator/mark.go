package operator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
)

// Holder chooses whose records a command acts on. With no Owner, the records that match must have just one.
type Holder struct {
	// Owner is an owner id, or OWNER/CLUSTER.
	Owner string
	// Cluster, if set, leaves out the records that the owner's other clusters have stamped.
	Cluster string
}

func (h Holder) has(c ownership.Claim) bool {
	if h.Cluster == "" {
		return c.Names(h.Owner)
	}
	return (&ownership.Rules{Owner: h.Owner, Cluster: h.Cluster}).IsOurs(c)
}

func (h Holder) String() string { return ownership.Claim{Owner: h.Owner, Cluster: h.Cluster}.Holder() }

var markWarnings = map[ownership.Action]string{
	ownership.Pin:       pinNote,
	ownership.Unpin:     "Once it is unpinned, a record follows its object again, and one that no object wants is deleted.",
	ownership.Unprotect: "Once it is unprotected, a record that no object wants is deleted. An object that still has the annotation webhook-protect protects it again.",
}

const pinNote = "No sidecar changes or deletes a pinned record. Once its object says what you want, run the unpin command."

// Mark plans to pin, unpin or unprotect records.
func (z Zones) Mark(ctx context.Context, sel Selection, of Holder, action ownership.Action) (*Repair, error) {
	s, chosen, err := z.choose(ctx, sel)
	if err != nil {
		return nil, err
	}
	if of.Owner == "" {
		if of, err = soleOwner(chosen); err != nil {
			return nil, err
		}
	}
	held := slices.DeleteFunc(slices.Clone(chosen), func(e entry) bool { return !slices.ContainsFunc(e.Claims(), of.has) })
	if len(held) == 0 {
		return nil, of.whyUnheld(chosen, s.holdsNone(of.String(), chosen))
	}
	others := len(chosen) - len(held)
	r := z.repair(held, func(v ownership.View, name string) ownership.Plan {
		return z.Rules.Mark(v, name, sel.types, of.has, action)
	})
	if r.warning = markWarnings[action]; others > 0 {
		r.notes = []string{fmt.Sprintf("Left alone: %s that %s does not hold; --from names another owner.", count(others, "record", "records"), of)}
	}
	return r, nil
}

func soleOwner(chosen []entry) (Holder, error) {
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
		return Holder{}, Holder{}.whyUnheld(chosen, fmt.Errorf("nobody owns the %s, and the mark is kept in a claim; run the adopt command first",
			count(len(chosen), "record that matches", "records that match")))
	case 1:
		return Holder{Owner: owners[0]}, nil
	default:
		return Holder{}, fmt.Errorf("the records that match belong to %s; name one with --from", strings.Join(owners, " and "))
	}
}

// whyUnheld blames the naming flags or the key if they may hide the records' claims, and else returns the fallback.
func (h Holder) whyUnheld(chosen []entry, fallback error) error {
	for _, e := range chosen {
		switch {
		case e.lookalike != nil && (h.Owner == "" || h.has(e.lookalike.Claims[0])):
			return fmt.Errorf("%s seems to have the claim %s, which %s would show; give the controller's naming flags", e.Key, e.lookalike.Name, e.lookalike.flags)
		case e.Claim.Unreadable():
			return fmt.Errorf("the claim of %s is encrypted with a key that we lack; %s", e.Key, giveKey)
		}
	}
	return fallback
}
