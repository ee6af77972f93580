package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// A deleted record has no claim left to show how its next one is to be named and encrypted. Under
// the wrong flags its sidecar would not see that claim, so they are checked against the rest of the zones.

const giveKey = "give the controller's --txt-encrypt-aes-key and --txt-encrypt-enabled"

// checkFlags refuses a key that is not the sidecar's, and naming flags that the zones contradict.
func (u Undoing) checkFlags(ctx context.Context, r *Repair, s *survey.Survey, todo restoration) (err error) {
	cipher, entries := u.Cipher, u.Journal.Entries
	if last := lastIndex(entries, func(e journal.Entry) bool { return e.Cipher != "" }); cipher == "" && last >= 0 {
		cipher = entries[last].Cipher
	}
	owners := map[string]bool{}
	for _, p := range todo.each {
		if p.Was.Claim != nil {
			owners[p.Was.Claim.Owner] = true
		}
	}
	if len(owners) > 0 && cipher != "" && cipher != r.zones.Rules.Codec.Cipher() {
		return errors.New("the sidecar does not encrypt its claims as these flags do, so nothing is written; " + giveKey)
	}
	if u.Vouched {
		return nil
	}
	hasNoClaim := func(owner string) bool { return len(namedClaimsOf(s, owner)) == 0 }
	if slices.ContainsFunc(slices.Collect(maps.Keys(owners)), hasNoClaim) { // another zone may still have a claim to check against
		if s, err = surveyWhole(ctx, r.zones, survey.Selection{}, survey.Selection{}); err != nil {
			return err
		}
	}
	unchecked, err := checkNaming(r.zones, s, todo, entries)
	if err != nil {
		return fmt.Errorf("%w; or add --any-naming if the flags are right", err)
	}
	r.notes = append(r.notes, unchecked...)
	return nil
}

// checkNaming returns an error if the zones contradict the flags, and a note for each owner of whom they say nothing.
func checkNaming(
	z survey.Zones, s *survey.Survey, todo restoration, entries []journal.Entry,
) (notes []string, err error) {
	examples, wildcards := map[string]record.Key{}, false
	for _, p := range todo.each {
		if c := p.Was.Claim; c != nil {
			if known, ok := examples[c.Owner]; !ok || p.Compare(known) < 0 {
				examples[c.Owner] = p.Key
			}
			wildcards = wildcards || strings.HasPrefix(p.Name, "*")
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(examples)) {
		seen := namedClaimsOf(s, owner)
		if len(seen) > 0 {
			err = checkAgainstSeen(z, s, owner, seen, wildcards)
		} else if err = findHidden(s, owner, entries); err == nil {
			key := examples[owner]
			notes = append(notes, fmt.Sprintf("No claim of %s is left to check the naming flags against. "+
				"A claim will be named like %s, and %s; "+
				"if the controller has --txt-prefix, --txt-suffix or a key, give those here too.",
				owner, z.Rules.Naming.Standard(key.Name, key.Type),
				map[bool]string{true: "encrypted", false: "not encrypted"}[encrypts(z)]))
		}
		if err != nil {
			return nil, err
		}
	}
	return notes, nil
}

// namedClaimsOf returns an owner's claims that cover a record under the flags.
func namedClaimsOf(s *survey.Survey, owner string) (claims []claim.Claim) {
	for _, e := range s.Entries {
		if survey.HasNamedClaim(e) && e.Claim.Owner == owner {
			claims = append(claims, e.Claim)
		}
	}
	return claims
}

func isPlainText(value string) bool {
	_, ok := claim.Codec{}.Parse(value)
	return ok
}

func encrypts(z survey.Zones) bool {
	text, _ := z.Rules.Codec.Format(claim.Claim{Owner: "a"}) // so short a claim fits
	return !isPlainText(text)
}

// checkAgainstSeen checks what the right prefix and key leave open.
func checkAgainstSeen(z survey.Zones, s *survey.Survey, owner string, seen []claim.Claim, wildcards bool) error {
	if !encrypts(z) && !slices.ContainsFunc(seen, func(c claim.Claim) bool { return isPlainText(c.Raw) }) {
		return fmt.Errorf("the claims of %q are encrypted, and new ones would not be; give --txt-encrypt-enabled",
			owner)
	}
	for _, st := range s.Strays {
		if wildcards && st.Claims[0].Owner == owner && strings.HasPrefix(st.Flags, "--txt-wildcard-replacement") {
			return otherNaming(st)
		}
	}
	return nil
}

func otherNaming(st *survey.Stray) error {
	return fmt.Errorf("the claim %s of %q seems to be named under %s; give the controller's naming flags",
		st.Name, st.Claims[0].FullOwner(), st.Flags)
}

// findHidden looks for claims that the flags may hide, given that they show none of the owner's.
func findHidden(s *survey.Survey, owner string, entries []journal.Entry) error {
	var others *survey.Stray
	for _, st := range s.Strays {
		if st.Flags != "" && st.Claims[0].Owner == owner {
			return otherNaming(st)
		} else if st.Flags != "" {
			others = st
		}
	}
	if slices.ContainsFunc(s.Owners, claim.Claim.Unreadable) {
		return errors.New("the zones have claims that are encrypted with a key that we lack; " + giveKey)
	}
	last := map[record.Place]journal.Entry{}
	for _, e := range entries {
		last[e.In(e.Zone)] = e
	}
	for _, e := range s.Entries {
		left := last[e.In(e.Zone.ID)]
		if e.State == plan.Unowned && !left.Unknown && left.NewClaim != nil && left.NewClaim.Owner == owner &&
			left.New != nil && left.New.Same(e.Set) {
			return fmt.Errorf("the journal says that %q owns %s, and these flags show no claim for it; "+
				"give the controller's naming flags and key", owner, e.Key)
		}
	}
	if others != nil {
		return otherNaming(others)
	}
	return nil
}
