package translate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// checkAgreement compares the controller's owner id and claim naming with ours.
// It passes none of its settings, so this is the only place where they show.
func (t *Translator) checkAgreement(records, claims []*endpoint.Endpoint) error {
	if t.opts.Rules.Plain {
		return nil
	}
	expected, valid := map[string]bool{}, map[string]bool{}
	owner, allValid := "", true
	for _, ep := range records {
		if label := ep.Labels[endpoint.OwnerLabelKey]; label != "" && (owner == "" || label != t.opts.Rules.Owner) {
			owner = label
		}
		key, err := keyOf(ep)
		if err != nil || ep.DNSName != key.Name && record.Name(ep.DNSName) != key.Name {
			allValid = false
			continue
		}
		valid[ep.DNSName] = true
		for _, claimType := range []string{key.Type, record.CNAME, ""} {
			expected[t.opts.Rules.Naming.Standard(key.Name, claimType)] = true
		}
	}
	for _, ep := range claims {
		name, of := record.Name(ep.DNSName), ep.Labels[endpoint.OwnedRecordLabelKey]
		if !expected[name] && (valid[of] && allValidAt(records, of) || of == "" && allValid && len(records) > 0) {
			return fmt.Errorf("the controller named a claim %q, and we would not; give both containers the same "+
				"--txt-prefix, --txt-suffix and --txt-wildcard-replacement", display.Clip(ep.DNSName))
		}
		c, ok := t.opts.Rules.ParseClaim(name, ep.Targets[0])
		if ok && c.Unreadable() {
			return errors.New("the controller encrypts its claims with a key that we lack; " +
				"give both containers the same --txt-encrypt-aes-key and --txt-encrypt-enabled")
		}
		owner = cmp.Or(owner, c.Owner)
	}
	if owner != "" && owner != t.opts.Rules.Owner {
		return fmt.Errorf("the controller writes as owner %q, and we as %q; give both containers the same "+
			"--txt-owner-id and --registry", display.Clip(owner), t.opts.Rules.Owner)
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
