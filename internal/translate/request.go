package translate

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"
	dnsplan "sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Request is an apply, checked, and without the controller's claims.
type Request struct {
	// Wanted and Drops are sorted by key. A place has a zone only under a split horizon.
	Wanted  []Wanted
	Drops   []record.Place
	Invalid []Invalid
	// Unwritable lists the invalid wanted records whose key is known: what they would replace must stay.
	Unwritable []record.Place
	Objects    Objects
}

// Invalid is the refusal of an endpoint, and its zone under a split horizon.
type Invalid struct {
	Zone string
	plan.Outcome
}

// Objects names the Kubernetes object of each record of a request.
type Objects map[record.Place]string

// Of returns the object of a record in a zone, or "".
func (o Objects) Of(zone string, key record.Key) string {
	return cmp.Or(o[key.In(strings.ToUpper(zone))], o[key.In("")])
}

// ReadChanges sorts the controller's changes into records and claims. The
// claims are never written. They only show the naming that the controller
// uses, and an error means that it is not ours.
func (t *Translator) ReadChanges(changes *dnsplan.Changes) (*Request, error) {
	q := &Request{Objects: Objects{}}
	created, createdClaims := t.separate(q, changes.Create)
	updated, updatedClaims := t.separate(q, changes.UpdateNew)
	former, formerClaims := t.separate(q, changes.UpdateOld)
	deleted, deletedClaims := t.separate(q, changes.Delete)
	if err := t.checkAgreement(slices.Concat(created, updated, former, deleted),
		slices.Concat(createdClaims, updatedClaims, formerClaims, deletedClaims)); err != nil {
		return nil, err
	}

	sent := map[record.Key]bool{}
	for _, txt := range slices.Concat(createdClaims, updatedClaims) {
		key, _ := keyOf(txt)
		sent[key] = true
	}
	seen := map[record.Place]bool{}
	q.Wanted = slices.Grow(q.Wanted, len(created)+len(updated))
	for i, ep := range slices.Concat(created, updated) {
		key, err := keyOf(ep)
		at := key.In(horizonOf(ep))
		if seen[at] {
			continue
		}
		seen[at], q.Objects[at] = true, ep.Labels[endpoint.ResourceLabelKey]
		var w Wanted
		if err == nil {
			s := settingsOf(ep, nil)
			t.limitTakeOver(ep, s)
			if at.Zone != "" {
				s[propOnlyZone] = at.Zone
			}
			if w, err = t.parse(key, ep, s); err != nil {
				q.Unwritable = append(q.Unwritable, at)
			}
		}
		if err != nil {
			q.Invalid = append(q.Invalid, Invalid{at.Zone, plan.Refusal(key, causeOf(err), "%v", err)})
			continue
		}
		c := claim.FromLabels(ep.Labels)
		c.Protected = w.Claim.Protected
		w.New, w.Claim, w.Split = i < len(created), c, at.Zone != ""
		for _, claimType := range []string{record.CNAME, key.Type} {
			if sent[record.Key{Name: t.opts.Rules.Naming.Standard(key.Name, claimType), Type: record.TXT, ID: key.ID}] {
				w.ClaimType = claimType
			}
		}
		q.Wanted = append(q.Wanted, w)
	}
	for _, ep := range slices.Concat(deleted, former) {
		// What is stored can be deleted, even under a name that we would not write.
		key, err := keyOf(ep)
		at := key.In(horizonOf(ep))
		switch {
		case seen[at]:
		case err != nil && (ep.DNSName == "" || record.Example(key.Type) == ""):
			q.Invalid = append(q.Invalid, Invalid{at.Zone, plan.Refusal(key, plan.CauseInvalid, "%v", err)})
		default:
			q.Drops, q.Objects[at] = append(q.Drops, at), ep.Labels[endpoint.ResourceLabelKey]
		}
		seen[at] = true
	}
	slices.SortFunc(q.Wanted, func(a, b Wanted) int { return a.Set.In(a.OnlyZone).Compare(b.Set.In(b.OnlyZone)) })
	slices.SortFunc(q.Drops, record.Place.Compare)
	return q, nil
}

// separate tells claims from records. The registry gives every record an owner
// label and no claim one, so a user's TXT cannot pass for a claim.
func (t *Translator) separate(q *Request, endpoints []*endpoint.Endpoint) (records, claims []*endpoint.Endpoint) {
	for _, ep := range endpoints {
		switch {
		case ep == nil:
			q.Invalid = append(q.Invalid, Invalid{"", plan.Refusal(record.Key{}, plan.CauseInvalid, "an endpoint is null")})
		case t.isClaim(ep):
			claims = append(claims, ep)
		default:
			records = append(records, ep)
		}
	}
	return records, claims
}

func (t *Translator) isClaim(ep *endpoint.Endpoint) bool {
	if t.opts.Rules.Plain || ep.RecordType != record.TXT || len(ep.Targets) != 1 ||
		ep.Labels[endpoint.OwnerLabelKey] != "" {
		return false
	}
	_, parses := t.opts.Rules.Codec.Parse(ep.Targets[0])
	return parses || ep.Labels[endpoint.OwnedRecordLabelKey] != ""
}
