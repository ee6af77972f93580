package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// This file checks the rights to write. IAM answers before Route 53 looks at a batch, so the DELETE of
// a set that is not there shows whether a name and type are allowed. It goes
// first: nothing is made that could not be removed.

const allowChange = "allow route53:ChangeResourceRecordSets "

var (
	deleteRight = Check{Name: "delete", Kind: Right, About: "an A record may be deleted",
		Fix: allowChange + "on the zone, with the action DELETE and the type A; if the policy limits names, " +
			"give --under a domain that it allows"}
	createRight = Check{
		Name: "create", Kind: Right, About: "an A record may be created", Fix: allowChange + "with the action CREATE",
	}
	upsertRight = Check{
		Name: "upsert", Kind: Right, About: "an A record may be overwritten",
		Fix: allowChange + "with the action UPSERT",
	}
	typesRight = Check{Name: "record-types", Kind: Right, About: "each --type may be written",
		Fix: allowChange + "for the type; if you have no such records, give --type only those that you have"}
	claimsRight = Check{Name: "claims", Kind: Right, About: "a record and its claim may be written together",
		Fix: allowChange + "for the type TXT and the names of claims, in the statement that allows the records"}
	otherClaimsRight = Check{Name: "other-claims", Kind: Right,
		About: "so may a record and a claim under each --also-txt-* naming",
		Fix:   allowChange + "for the names of those claims too: moving or taking over a record deletes them"}
	fallbackRight = Check{Name: "fallback-claims", Kind: Right,
		About: "a record and a _claim-* set may be written together",
		Fix:   allowChange + "for the TXT names _claim-*.ZONE, in the statement that allows the records"}
)

// typesInAssumptions are those beside A. A case that needs a forbidden one is left out.
var typesInAssumptions = []string{record.TXT, record.AAAA, record.CNAME, "MX", record.NS}

// checkWriting reports whether the run may write enough to check the assumptions.
func (r *run) checkWriting(ctx context.Context) (bool, error) {
	a := r.area(ctx, "rights")
	if !a.try(deleteRight, remove(a.address("plain", 1))) || !a.try(createRight, create(a.address("plain", 1))) {
		return false, a.err
	}
	a.try(upsertRight, upsert(a.address("plain", 2)))
	a.tryTypes()
	if r.Claims {
		a.tryTogether(claimsRight, a.claimed("app", &r.naming)...)
		for i, other := range r.naming.Others() {
			a.tryTogether(otherClaimsRight, a.claimed(fmt.Sprint("o", i), other)...)
		}
		a.tryTogether(fallbackRight, a.address("apex", 1), textAt(r.atApex(fallbackPrefix, r.id), "claim"))
	}
	return !r.forbidden[record.TXT], a.err
}

// claimed returns a record, and sets at the three names where an alias can have claims.
func (a *area) claimed(label string, naming *claim.Naming) []record.Set {
	sets := []record.Set{a.address(label, 1)}
	for _, t := range []string{record.A, record.AAAA, record.CNAME} {
		sets = append(sets, textAt(naming.Standard(a.name(label), t), "claim"))
	}
	return sets
}

// try reports whether IAM allows a batch. Route 53 may reject it only if it starts with a DELETE.
func (a *area) try(right Check, changes ...record.Change) bool {
	if a.err != nil {
		return false
	}
	rejection, err := a.send(a.ctx, right.Name, changes...)
	switch {
	case err != nil:
		a.err = err
	case rejection != nil && rejection.Denied:
		var names []string
		for _, c := range changes {
			names = append(names, string(c.Action)+" "+c.Set.String())
		}
		right = right.failed("IAM denied it", append(names, a.client.Name+": "+rejection.Message)...)
		a.report.add(right)
	case rejection != nil && changes[0].Action != record.Delete:
		a.err = fmt.Errorf("cannot write below %s; try another domain with --under: %w", a.root(a.id), rejection)
	default:
		a.report.add(right.passed())
		return true
	}
	return false
}

func (a *area) tryTogether(right Check, sets ...record.Set) {
	if a.try(right, each(remove, sets)...) {
		a.try(right, each(create, sets)...)
	}
}

func (a *area) tryTypes() {
	all := slices.Concat(a.Types, typesInAssumptions)
	slices.Sort(all)
	for _, t := range slices.Compact(all) {
		if a.err != nil {
			return
		}
		rejection, err := a.send(a.ctx, typesRight.Name, remove(a.set("absent", t, record.Example(t))))
		a.err, a.forbidden[t] = err, rejection != nil && rejection.Denied
		switch {
		case a.forbidden[t] && t == record.TXT:
			a.report.add(typesRight.failed("IAM denied TXT, which claims and preflight itself need whatever " +
				"--type says"))
		case a.forbidden[t] && slices.Contains(a.Types, t):
			a.report.add(typesRight.failed("IAM denied " + t))
		case err == nil:
			a.report.add(typesRight.passed())
		}
	}
}
