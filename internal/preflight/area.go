package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// lagPatience is how long a check waits for a listing to show its last write.
const lagPatience = 30 * time.Second

var (
	errDenied = errors.New("IAM denied one of its batches")
	errLag    = errors.New("a write is still not listed, so nothing can be judged; run it again later")
)

// violation is Route 53 doing what a check says it does not. Its text is ours, and names nothing; its evidence may.
type violation struct {
	text     string
	evidence []string
}

func (v *violation) Error() string { return v.text }

// area is the part of the zone that one check writes in. After the first error, its methods do nothing.
type area struct {
	*run
	ctx   context.Context
	check string
	top   string

	err               error
	details, evidence []string
	marks             int
}

func (r *run) area(ctx context.Context, check string) *area {
	return &area{run: r, ctx: ctx, check: check, top: strings.ToLower(check) + "." + r.root(r.id)}
}

// demand ends the check with a violation unless ok.
func (a *area) demand(ok bool, text string, evidence ...string) {
	if !ok && a.err == nil {
		a.err = &violation{text, evidence}
	}
}

// allows reports whether IAM allows a record type, and notes it if not.
func (a *area) allows(recordType string) bool {
	if a.forbidden[recordType] {
		a.details = append(a.details, "not tried with "+recordType+", which IAM denies")
	}
	return !a.forbidden[recordType]
}

// answer sends a batch, and returns Route 53's rejection if there is one.
func (a *area) answer(changes ...record.Change) *route53.Rejection {
	if a.err != nil {
		return nil
	}
	rejection, err := a.send(a.ctx, a.check, changes...)
	a.err = err
	if rejection != nil && rejection.Denied {
		a.err, a.evidence = errDenied, append(a.evidence, rejection.Message)
		return nil
	}
	return rejection
}

func (a *area) accepts(changes ...record.Change) bool {
	return a.answer(changes...) == nil && a.err == nil
}

func (a *area) applies(what string, changes ...record.Change) {
	if rejection := a.answer(changes...); rejection != nil {
		a.demand(false, "Route 53 rejected "+what, rejection.Message)
	}
}

func (a *area) create(sets ...record.Set) {
	a.applies("the CREATE of valid sets", each(create, sets)...)
}

// rejection demands one.
func (a *area) rejection(what string, changes ...record.Change) route53.Rejection {
	rejection := a.answer(changes...)
	a.demand(rejection != nil, "Route 53 accepted "+what)
	if rejection == nil {
		return route53.Rejection{}
	}
	return *rejection
}

// rejects demands a rejection. Other words than the expected ones are only noted: nothing rests on them here.
func (a *area) rejects(what, words string, changes ...record.Change) {
	if rejection := a.rejection(what, changes...); a.err == nil && !strings.Contains(rejection.Message, words) {
		a.details, a.evidence = append(a.details, "Route 53 rejected "+what+" in unexpected words"), append(a.evidence,
			rejection.Message)
	}
}

func (a *area) holds(name string) bool { return strings.HasSuffix(name, "."+a.top) }

func (a *area) isMark(s record.Set) bool {
	return strings.HasPrefix(labelBelow(s.Name, a.top), "0mark")
}

func (a *area) isForeign(s record.Set) bool { return a.maker(s) != a.id }

// listing returns what is listed now, in pages of a size. It includes the marks.
func (a *area) listing(pageSize int32) (sets []record.Set) {
	if a.err == nil {
		sets, a.err = a.list(a.ctx, a.top, pageSize, a.holds)
	}
	return sets
}

// await returns the first listing that has a set. It reports false if none does in time.
func (a *area) await(key record.Key, patience time.Duration) ([]record.Set, bool) {
	deadline := time.Now().Add(patience)
	for pause := 250 * time.Millisecond; a.err == nil; pause = min(2*pause, 4*time.Second) {
		sets := a.listing(route53.PageSize)
		if _, ok := record.Find(sets, key); ok || a.err != nil || time.Now().After(deadline) {
			return sets, ok
		}
		a.err = route53.Sleep(a.ctx, pause)
	}
	return nil, false
}

// sets returns our sets in the area, as they are after every batch so far.
// A read may lag, so it writes a mark, and waits to see that.
func (a *area) sets() []record.Set {
	a.marks++
	mark := a.text(fmt.Sprint("0mark", a.marks), "mark")
	a.create(mark)
	sets, ok := a.await(mark.Key, lagPatience)
	if !ok && a.err == nil {
		a.err = errLag
	}
	return slices.DeleteFunc(slices.DeleteFunc(sets, a.isMark), a.isForeign)
}

// value returns the first value of the area's first set.
func (a *area) value() string {
	sets := a.sets()
	a.demand(len(sets) > 0 && len(sets[0].Values) > 0, "a set that was created is not listed")
	if a.err != nil {
		return ""
	}
	return sets[0].Values[0]
}

// verify demands that the area holds what the accepted batches made, and nothing of the rejected ones.
func (a *area) verify() {
	listed := a.sets()
	var differences []string
	for i, s := range listed {
		if made, ok := a.made[s.Key]; !ok || !made.Same(s) || slices.ContainsFunc(listed[:i], s.Same) {
			differences = append(differences, "listed: "+spell(s))
		}
	}
	for key, s := range a.made {
		if a.holds(key.Name) && !a.isMark(s) && !slices.ContainsFunc(listed, s.Same) {
			differences = append(differences, "not listed: "+spell(s))
		}
	}
	slices.Sort(differences)
	a.demand(len(differences) == 0, "the zone does not hold exactly what the accepted batches wrote", differences...)
}

// page returns the sets from a position on, as one request lists them.
func (a *area) page(from record.Key, size int32) []record.Set {
	if a.err != nil {
		return nil
	}
	page, err := a.client.List(a.ctx, a.zone.ID, route53.At(from), size, route53.Urgent)
	a.err = err
	return page.Sets
}

func same(x, y []record.Set) bool { return slices.EqualFunc(x, y, record.Set.Same) }
