package command

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// A deleted record has no claim left to show how its next one is to be named and encrypted. Under
// the wrong flags its sidecar would not see that claim, so they are checked against the rest of the zones.

const giveKey = "give the controller's --txt-encrypt-aes-key and --txt-encrypt-enabled"

// checkNaming returns an error if the zones contradict the flags, and a note for each owner of whom they say nothing.
func (z Zones) checkNaming(s *survey, todo restoration, entries []journal.Entry) (notes []string, err error) {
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
		seen := s.namedClaimsOf(owner)
		if len(seen) > 0 {
			err = z.checkAgainstSeen(s, owner, seen, wildcards)
		} else if err = s.findHidden(owner, entries); err == nil {
			key := examples[owner]
			notes = append(notes, fmt.Sprintf("No claim of %s is left to check the naming flags against. A claim will be named like %s, and %s; "+
				"if the controller has --txt-prefix, --txt-suffix or a key, give those here too.",
				owner, z.Rules.Naming.Standard(key.Name, key.Type), map[bool]string{true: "encrypted", false: "not encrypted"}[z.encrypts()]))
		}
		if err != nil {
			return nil, err
		}
	}
	return notes, nil
}

// namedClaimsOf returns an owner's claims that cover a record under the flags.
func (s *survey) namedClaimsOf(owner string) (claims []claim.Claim) {
	for _, e := range s.entries {
		if hasNamedClaim(e) && e.Claim.Owner == owner {
			claims = append(claims, e.Claim)
		}
	}
	return claims
}

func isPlainText(value string) bool {
	_, ok := claim.Codec{}.Parse(value)
	return ok
}

func (z Zones) encrypts() bool {
	text, _ := z.Rules.Codec.Format(claim.Claim{Owner: "a"}) // so short a claim fits
	return !isPlainText(text)
}

// checkAgainstSeen checks what the right prefix and key leave open.
func (z Zones) checkAgainstSeen(s *survey, owner string, seen []claim.Claim, wildcards bool) error {
	if !z.encrypts() && !slices.ContainsFunc(seen, func(c claim.Claim) bool { return isPlainText(c.Raw) }) {
		return fmt.Errorf("the claims of %q are encrypted, and new ones would not be; give --txt-encrypt-enabled", owner)
	}
	for _, st := range s.strays {
		if wildcards && st.Claims[0].Owner == owner && strings.HasPrefix(st.flags, "--txt-wildcard-replacement") {
			return st.otherNaming()
		}
	}
	return nil
}

func (st *stray) otherNaming() error {
	return fmt.Errorf("the claim %s of %q seems to be named under %s; give the controller's naming flags", st.Name, st.Claims[0].FullOwner(), st.flags)
}

// findHidden looks for claims that the flags may hide, given that they show none of the owner's.
func (s *survey) findHidden(owner string, entries []journal.Entry) error {
	var others *stray
	for _, st := range s.strays {
		if st.flags != "" && st.Claims[0].Owner == owner {
			return st.otherNaming()
		} else if st.flags != "" {
			others = st
		}
	}
	if slices.ContainsFunc(s.owners, claim.Claim.Unreadable) {
		return errors.New("the zones have claims that are encrypted with a key that we lack; " + giveKey)
	}
	last := map[located]journal.Entry{}
	for _, e := range entries {
		last[located{e.Zone, e.Key}] = e
	}
	for _, e := range s.entries {
		left := last[located{e.zone.ID, e.Key}]
		if e.State == plan.Unowned && !left.Unknown && left.NewClaim != nil && left.NewClaim.Owner == owner && left.New != nil && left.New.Same(e.Set) {
			return fmt.Errorf("the journal says that %q holds %s, and these flags show no claim for it; give the controller's naming flags and key", owner, e.Key)
		}
	}
	if others != nil {
		return others.otherNaming()
	}
	return nil
}
