package route53sim

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// land commits a batch that is not part of a request in progress.
func (s *Sim) land(b Batch) (err error) {
	defer s.deliver()
	s.locked(func() { err = s.commit(b) })
	return err
}

// commit applies all of a batch or none of it, and logs which. The caller holds the lock.
func (s *Sim) commit(b Batch) error {
	z := s.zones[b.ZoneID]
	if z == nil {
		b.Err = noSuchZone(b.ZoneID)
	} else if b.After, b.Err = s.evaluate(z, b); b.Err == nil {
		b.Before = z.now()
		z.publish(b.After)
	}
	s.record(b)
	return b.Err
}

// evaluate returns the version of z that a batch leads to.
func (s *Sim) evaluate(z *zone, b Batch) (*Snapshot, error) {
	if err := checkInput(b); err != nil {
		return nil, err
	}
	if err := s.rejection(sizeProblems(b.Changes)...); err != nil {
		return nil, err
	}
	t := transaction{Readings: s.readings, sim: s, zone: z, next: z.now().draft(), bySet: map[key][]int{}}
	for i, c := range b.Changes {
		k := t.keyOf(c.ResourceRecordSet)
		t.steps = append(t.steps, step{k, c.Action, c.ResourceRecordSet, t.stored(c.ResourceRecordSet)})
		t.bySet[k] = append(t.bySet[k], i)
	}
	if !t.MalformedSetsHideNothing {
		t.checkForms()
	}
	if err := s.rejection(t.problems...); err != nil {
		return nil, err
	}
	if err := s.checkHealthChecks(b.Changes); err != nil {
		return nil, err
	}
	for _, stage := range []func(){t.checkRepeats, t.applyInOrder, t.checkResult, t.checkGuardrails} {
		stage()
		if err := s.rejection(t.problems...); err != nil {
			return nil, err
		}
	}
	return t.next, nil
}

// checkHealthChecks lets a DELETE name any check, unless the readings say otherwise: no report of its refusal was found.
func (s *Sim) checkHealthChecks(changes []types.Change) error {
	for _, c := range changes {
		id := c.ResourceRecordSet.HealthCheckId
		if id == nil || s.checks[*id].exists() {
			continue
		}
		accepted := c.Action == types.ChangeActionDelete
		if deleted := s.checks[*id] != nil; deleted {
			accepted = s.readings.DeletedCheckAccepted || accepted && !s.readings.DeletedCheckBlocksDelete
		}
		if accepted {
			continue
		}
		err := noSuchCheck(*id)
		if s.readings.HealthCheckErrorInBatch {
			return s.rejection(*err.Message)
		}
		return err
	}
	return nil
}

type step struct {
	key
	action    types.ChangeAction
	sent, set *RecordSet // as sent, and as it would be stored
}

// transaction tries a batch on a draft of the zone.
type transaction struct {
	Readings
	sim      *Sim
	zone     *zone
	next     *Snapshot
	steps    []step
	bySet    map[key][]int // indexes into steps
	problems []string
}

func (t *transaction) fail(format string, args ...any) {
	t.problems = append(t.problems, fmt.Sprintf(format, args...))
}

func (t *transaction) checkForms() {
	for _, st := range t.steps {
		if problem := formProblem(st.set); problem != "" {
			t.fail("%s", problem)
		}
	}
}

// checkRepeats allows a set to appear twice only as DELETE then CREATE
// (dnscontrol#3493, external-dns#4241).
func (t *transaction) checkRepeats() {
	for i, st := range t.steps {
		same := t.bySet[st.key]
		if len(same) == 1 || same[0] != i {
			continue
		}
		pair := st.action + " " + t.steps[same[1]].action
		allowed := pair == "DELETE CREATE" || t.UpsertWithDeleteAllowed && (pair == "DELETE UPSERT" || pair == "UPSERT DELETE")
		if len(same) > 2 || !allowed {
			t.fail("The request contains an invalid set of changes for a resource record set '%s %s'", st.typ, *st.set.Name)
		}
	}
}

// applyInOrder judges each change by the zone as the earlier ones left it
// (roadworker#89). A change that fails is skipped, so that later ones are still judged.
func (t *transaction) applyInOrder() {
	for i, st := range t.steps {
		var problem string
		if t.MalformedSetsHideNothing {
			problem = formProblem(st.set)
		}
		if problem == "" && t.IdenticalPairUnchecked && t.inIdenticalPair(st) {
			continue
		}
		switch problem = cmp.Or(problem, nameProblem(*st.sent.Name)); {
		case problem != "":
		case !within(*st.set.Name, t.zone.name):
			problem = fmt.Sprintf("RRSet with DNS name %s is not permitted in zone %s", *st.set.Name, t.zone.name)
		case st.action == types.ChangeActionDelete:
			problem = t.remove(st)
		default:
			problem = t.store(i, st)
		}
		if problem != "" {
			t.fail("%s", problem)
		}
	}
}

func (t *transaction) inIdenticalPair(st step) bool {
	same := t.bySet[st.key]
	return len(same) == 2 && t.steps[same[1]].action == types.ChangeActionCreate &&
		reflect.DeepEqual(t.steps[same[0]].set, t.steps[same[1]].set)
}

// tried words a change that met another set than it expected (aws-sdk-kotlin#1433, #1435, cli53#317).
func tried(verb string, st step, but string) string {
	id := ""
	if st.id != "" {
		id = ", set-identifier='" + st.id + "'"
	}
	return fmt.Sprintf("Tried to %s resource record set [name='%s', type='%s'%s] but %s", verb, *st.set.Name, st.typ, id, but)
}

func (t *transaction) remove(st step) (problem string) {
	held := t.next.get(st.key)
	if held == nil {
		return tried("delete", st, "it was not found")
	}
	if !t.matches(st.sent, held) {
		return tried("delete", st, "the values provided do not match the current values")
	}
	t.next.tree.Delete(entry{key: st.key})
	return ""
}

func (t *transaction) store(i int, st step) (problem string) {
	if problem = cmp.Or(valuesProblem(st.set), t.typeProblem(st.set), t.policyProblem(st.set)); problem != "" {
		return problem
	}
	held := t.next.get(st.key)
	if held != nil && st.action == types.ChangeActionCreate {
		return tried("create", st, "it already exists")
	}
	if held != nil && t.UpsertKeepsAliasKind && (held.AliasTarget == nil) != (st.set.AliasTarget == nil) {
		return tried("create", st, "it already exists") // wording invented
	}
	if problem = cmp.Or(t.neighbourProblem(st), t.aliasProblem(i, st)); problem != "" {
		return problem
	}
	if was := t.zone.now().get(st.key); was != nil && !t.DotOnlyEditStored && sameButForDots(was, st.set) {
		st.set = was // octodns-route53#84, boto3#3579
	}
	t.next.tree.ReplaceOrInsert(entry{st.key, st.set})
	return ""
}

// typeProblem applies the rules of single record types (cdk-preflight, external-dns#630).
func (t *transaction) typeProblem(set *RecordSet) string {
	name := *set.Name
	switch {
	case set.Type == types.RRTypeCname && name == t.zone.name:
		return fmt.Sprintf("RRSet of type CNAME with DNS name %s is not permitted at apex in zone %s", name, t.zone.name)
	case set.Type == types.RRTypeCname && len(set.ResourceRecords) > 1:
		return fmt.Sprintf("RRSet of type CNAME with DNS name %s does not contain exactly one resource record.", name)
	case set.Type == types.RRTypeCname && set.AliasTarget == nil && Canonical(*set.ResourceRecords[0].Value) == name:
		return loop(set)
	case set.Type == types.RRTypeSoa && name != t.zone.name:
		return oneSOA
	case set.AliasTarget != nil && (set.Type == types.RRTypeNs || set.Type == types.RRTypeSoa):
		// Wording invented before "contains".
		return fmt.Sprintf("RRSet of type %s with DNS name %s contains an alias target, but aliases of that type are forbidden", set.Type, name)
	}
	return ""
}

func loop(set *RecordSet) string {
	return fmt.Sprintf("RRSet of type %s with DNS name %s is not permitted as it creates a CNAME or alias loop in the zone.", set.Type, *set.Name)
}

const oneSOA = "A HostedZone must contain exactly one SOA record."

// neighbourProblem judges a set against the others at its name (roadworker#89, terraform#6679).
func (t *transaction) neighbourProblem(st step) string {
	var siblings []*RecordSet
	for _, e := range t.next.at(st.name) {
		switch {
		case e.key == st.key:
		case e.typ == st.typ:
			siblings = append(siblings, e.set)
		case st.typ == types.RRTypeCname:
			return fmt.Sprintf("RRSet of type CNAME with DNS name %s is not permitted as it conflicts with other records with the same DNS name in zone %s",
				*st.set.Name, t.zone.name)
		case e.typ == types.RRTypeCname:
			return fmt.Sprintf("RRSet of type %s with DNS name %s is not permitted because a conflicting RRSet of type CNAME with the same DNS name already exists in zone %s",
				st.typ, *st.set.Name, t.zone.name)
		}
	}
	return groupProblem(st.set, siblings)
}

// checkResult judges the net effect of the batch.
func (t *transaction) checkResult() {
	before := t.zone.now()
	for i, st := range t.steps {
		if t.bySet[st.key][0] != i {
			continue
		}
		after := t.next.get(st.key)
		gone := after == nil && st.id == "" && *st.set.Name == t.zone.name
		switch {
		case t.zone.protected[key{name: st.name, typ: st.typ}] && !reflect.DeepEqual(before.get(st.key), after):
			// The Developer Guide's "Protecting records from changes".
			t.fail("RRSet with DNS name %s, type %s is protected and cannot be changed.", *st.set.Name, st.typ)
		case gone && st.typ == types.RRTypeSoa:
			t.fail(oneSOA)
		case gone && st.typ == types.RRTypeNs:
			t.fail("A HostedZone must contain at least one NS record for the zone itself.") // wording invented
		}
	}
	if t.next.Len() > max(cmp.Or(t.zone.quota, defaultQuota), before.Len()) {
		t.fail("Exceeded limit MAX_RRSETS_BY_ZONE for zone: %s", t.zone.id) // dnscontrol#908
	}
}
