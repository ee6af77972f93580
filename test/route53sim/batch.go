package route53sim

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

var cloudFrontZones = []string{"Z2FDTNDATAQYW2", "Z3RFFRIM2A3IF5"}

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
	if err := s.readings.rejection(sizeProblems(b.Changes)...); err != nil {
		return nil, err
	}
	if err := s.checkHealthChecks(b.Changes); err != nil {
		return nil, err
	}
	t := transaction{Readings: s.readings, zone: z, next: z.now().draft(), bySet: map[key][]int{}}
	for i, c := range b.Changes {
		k := t.keyOf(c.ResourceRecordSet)
		t.steps = append(t.steps, step{k, c.Action, c.ResourceRecordSet, t.stored(c.ResourceRecordSet)})
		t.bySet[k] = append(t.bySet[k], i)
	}
	for _, stage := range []func(){t.checkRepeats, t.applyInOrder, t.checkResult} {
		stage()
		if err := t.rejection(t.problems...); err != nil {
			return nil, err
		}
	}
	return t.next, nil
}

func (s *Sim) checkHealthChecks(changes []types.Change) error {
	for _, c := range changes {
		id := c.ResourceRecordSet.HealthCheckId
		if id == nil || s.healthChecks[*id] || c.Action == types.ChangeActionDelete {
			continue
		}
		message := "A health check with id " + *id + " does not exist." // wording invented
		if s.readings.HealthCheckErrorInBatch {
			return s.readings.rejection(message)
		}
		return &types.NoSuchHealthCheck{Message: &message}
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
	zone     *zone
	next     *Snapshot
	steps    []step
	bySet    map[key][]int // indexes into steps
	problems []string
}

func (t *transaction) fail(format string, args ...any) {
	t.problems = append(t.problems, fmt.Sprintf(format, args...))
}

// checkRepeats allows a set to appear twice only as DELETE then CREATE.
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

// applyInOrder judges each change by the zone as the earlier ones left it. A
// change that fails is skipped, so that later ones are still judged.
func (t *transaction) applyInOrder() {
	for i, st := range t.steps {
		if t.IdenticalPairUnchecked && t.inIdenticalPair(st) {
			continue
		}
		problem := nameProblem(*st.sent.Name)
		switch {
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
	if problem = cmp.Or(valuesProblem(st.set), t.typeProblem(st.set)); problem != "" {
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
		st.set = was
	}
	t.next.tree.ReplaceOrInsert(entry{st.key, st.set})
	return ""
}

func (t *transaction) typeProblem(set *RecordSet) string {
	name := *set.Name
	switch {
	case set.Type == types.RRTypeCname && name == t.zone.name:
		return fmt.Sprintf("RRSet of type CNAME with DNS name %s is not permitted at apex in zone %s", name, t.zone.name)
	case set.Type == types.RRTypeCname && len(set.ResourceRecords) > 1:
		return fmt.Sprintf("RRSet of type CNAME with DNS name %s does not contain exactly one resource record.", name)
	case set.Type == types.RRTypeSoa && name != t.zone.name:
		return oneSOA
	case set.Type == types.RRTypeNs && strings.HasPrefix(name, `\052.`):
		return fmt.Sprintf("RRSet of type NS with DNS name %s is not permitted as it is a wildcard", name) // wording invented
	}
	return ""
}

const oneSOA = "A HostedZone must contain exactly one SOA record."

// neighbourProblem judges a set against the others at its name.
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
	return t.routingProblem(st.set, siblings)
}

func (t *transaction) aliasProblem(i int, st step) string {
	alias := st.set.AliasTarget
	if alias == nil {
		return ""
	}
	but := func(why string) string {
		return fmt.Sprintf("Tried to create an alias that targets %s, type %s in zone %s, but %s", *alias.DNSName, st.typ, *alias.HostedZoneId, why)
	}
	switch {
	case alias.EvaluateTargetHealth && slices.Contains(cloudFrontZones, *alias.HostedZoneId):
		return but("the target's health cannot be evaluated") // wording invented
	case *alias.HostedZoneId != t.zone.id:
		return ""
	case !within(*alias.DNSName, t.zone.name):
		t.fail("%s", but("the alias target name does not lie within the target zone"))
	case *alias.DNSName != *st.set.Name && t.targetExists(i, *alias.DNSName, st.typ):
		return ""
	}
	return but("that target was not found")
}

// targetExists looks for the target of the alias at step i. Route 53 misses a
// target that the batch UPSERTs later on (roadworker#89).
func (t *transaction) targetExists(i int, name string, typ types.RRType) bool {
	return slices.ContainsFunc(t.next.at(t.sortKey(name)), func(e entry) bool {
		return e.typ == typ && !slices.ContainsFunc(t.bySet[e.key], func(j int) bool {
			return j > i && t.steps[j].action == types.ChangeActionUpsert
		})
	})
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
			t.fail("RRSet with DNS name %s, type %s is protected and cannot be changed.", *st.set.Name, st.typ)
		case gone && st.typ == types.RRTypeSoa:
			t.fail(oneSOA)
		case gone && st.typ == types.RRTypeNs:
			t.fail("A HostedZone must contain at least one NS record for the zone itself.") // wording invented
		}
	}
	if t.next.Len() > max(cmp.Or(t.zone.quota, defaultQuota), before.Len()) {
		t.fail("Exceeded limit MAX_RRSETS_BY_ZONE for zone: %s", t.zone.id)
	}
}
