package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// request is an apply, checked, and without the controller's claims.
type request struct {
	wishes  []wish
	drops   []record.Key
	invalid []ownership.Outcome
	// unwritable holds the invalid wishes whose key is known: what they would replace must stay.
	unwritable []record.Key
	resources  map[record.Key]string
}

// readChanges sorts the controller's changes into records and claims. The
// claims are never written. They only show the naming that the controller
// uses, and an error means that it is not ours.
func (p *Provider) readChanges(changes *plan.Changes) (*request, error) {
	q := &request{resources: map[record.Key]string{}}
	created, createdClaims := p.separate(q, changes.Create)
	updated, updatedClaims := p.separate(q, changes.UpdateNew)
	former, formerClaims := p.separate(q, changes.UpdateOld)
	deleted, deletedClaims := p.separate(q, changes.Delete)
	if err := p.checkAgreement(slices.Concat(created, updated, former, deleted),
		slices.Concat(createdClaims, updatedClaims, formerClaims, deletedClaims)); err != nil {
		return nil, err
	}

	sent := map[record.Key]bool{}
	for _, claim := range slices.Concat(createdClaims, updatedClaims) {
		key, _ := keyOf(claim)
		sent[key] = true
	}
	seen := map[record.Key]bool{}
	for i, ep := range slices.Concat(created, updated) {
		key, err := keyOf(ep)
		if seen[key] {
			continue
		}
		seen[key], q.resources[key] = true, ep.Labels[endpoint.ResourceLabelKey]
		var w wish
		if err == nil {
			if w, err = p.parse(key, ep, settingsOf(ep, nil)); err != nil {
				q.unwritable = append(q.unwritable, key)
			}
		}
		if err != nil {
			cause := ownership.CauseInvalid
			if err.Error() == errZoneUnread.Error() { // it has come back from the controller as text
				cause = ownership.CauseUnreadable
			}
			q.invalid = append(q.invalid, ownership.Refusal(key, cause, "%v", err))
			continue
		}
		w.New, w.Claim = i < len(created), ownership.ClaimFrom(ep.Labels)
		for _, claimType := range []string{record.CNAME, key.Type} {
			if sent[record.Key{Name: p.rules.Naming.Standard(key.Name, claimType), Type: record.TXT, ID: key.ID}] {
				w.ClaimType = claimType
			}
		}
		q.wishes = append(q.wishes, w)
	}
	for _, ep := range slices.Concat(deleted, former) {
		// What is stored can be deleted, even under a name that we would not write.
		key, err := keyOf(ep)
		switch {
		case seen[key]:
		case err != nil && (ep.DNSName == "" || record.Example(key.Type) == ""):
			q.invalid = append(q.invalid, ownership.Refusal(key, ownership.CauseInvalid, "%v", err))
		default:
			q.drops, q.resources[key] = append(q.drops, key), ep.Labels[endpoint.ResourceLabelKey]
		}
		seen[key] = true
	}
	slices.SortFunc(q.wishes, func(a, b wish) int { return a.Set.Compare(b.Set.Key) })
	slices.SortFunc(q.drops, record.Key.Compare)
	return q, nil
}

// separate tells claims from records. The registry gives every record an owner
// label and no claim one, so a user's TXT cannot pass for a claim.
func (p *Provider) separate(q *request, endpoints []*endpoint.Endpoint) (records, claims []*endpoint.Endpoint) {
	for _, ep := range endpoints {
		switch {
		case ep == nil:
			q.invalid = append(q.invalid, ownership.Refusal(record.Key{}, ownership.CauseInvalid, "an endpoint is null"))
		case p.isClaim(ep):
			claims = append(claims, ep)
		default:
			records = append(records, ep)
		}
	}
	return records, claims
}

func (p *Provider) isClaim(ep *endpoint.Endpoint) bool {
	if p.rules.Plain || ep.RecordType != record.TXT || len(ep.Targets) != 1 || ep.Labels[endpoint.OwnerLabelKey] != "" {
		return false
	}
	_, parses := p.rules.Codec.Parse(ep.Targets[0])
	return parses || ep.Labels[endpoint.OwnedRecordLabelKey] != ""
}

// checkAgreement compares the controller's owner id and claim naming with ours.
// It passes none of its settings, so this is the only place where they show.
func (p *Provider) checkAgreement(records, claims []*endpoint.Endpoint) error {
	if p.rules.Plain {
		return nil
	}
	expected, valid := map[string]bool{}, map[string]bool{}
	owner, allValid := "", true
	for _, ep := range records {
		if label := ep.Labels[endpoint.OwnerLabelKey]; label != "" && (owner == "" || label != p.rules.Owner) {
			owner = label
		}
		key, err := keyOf(ep)
		if err != nil || ep.DNSName != key.Name && record.Name(ep.DNSName) != key.Name {
			allValid = false
			continue
		}
		valid[ep.DNSName] = true
		for _, claimType := range []string{key.Type, record.CNAME, ""} {
			expected[p.rules.Naming.Standard(key.Name, claimType)] = true
		}
	}
	for _, ep := range claims {
		name, of := record.Name(ep.DNSName), ep.Labels[endpoint.OwnedRecordLabelKey]
		if !expected[name] && (valid[of] && allValidAt(records, of) || of == "" && allValid && len(records) > 0) {
			return fmt.Errorf("the controller named a claim %q, and we would not; give both containers the same "+
				"--txt-prefix, --txt-suffix and --txt-wildcard-replacement", clip(ep.DNSName))
		}
		claim, ok := p.rules.ParseClaim(name, ep.Targets[0])
		if ok && claim.Unreadable() {
			return errors.New("the controller encrypts its claims with a key that we lack; give both containers the same --txt-encrypt-aes-key and --txt-encrypt-enabled")
		}
		owner = cmp.Or(owner, claim.Owner)
	}
	if owner != "" && owner != p.rules.Owner {
		return fmt.Errorf("the controller writes as owner %q, and we as %q; give both containers the same --txt-owner-id and --registry", clip(owner), p.rules.Owner)
	}
	return nil
}

// allValidAt reports whether every record of a name is valid. The claim of one that is not proves nothing.
func allValidAt(records []*endpoint.Endpoint, name string) bool {
	return !slices.ContainsFunc(records, func(ep *endpoint.Endpoint) bool {
		if ep.DNSName != name {
			return false
		}
		_, err := keyOf(ep)
		return err != nil
	})
}
