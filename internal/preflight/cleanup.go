package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// removalRounds is how often the sets of a run are listed and deleted before what remains counts as left.
const removalRounds = 6

const removeLater = "delete them by hand, or run preflight again in ten minutes with --remove-leftovers --yes"

var (
	cleanUp         = Check{Name: "clean-up", Kind: Cleanup, About: "the test sets are removed", Fix: removeLater}
	removeLeftovers = Check{
		Name: "remove-leftovers", Kind: Cleanup, About: "the sets of earlier runs are removed", Fix: removeLater,
	}
)

// find returns the sets of each run that wrote in this place.
func (r *run) find(ctx context.Context) (map[runID][]record.Set, error) {
	found := map[runID][]record.Set{}
	for _, at := range []struct{ prefix, domain string }{
		{rootPrefix, r.domain}, {fallbackPrefix, r.zone.Name}, {peaksPrefix, r.zone.Name},
	} {
		sets, err := r.list(ctx, at.prefix+"0."+at.domain, route53.PageSize, func(name string) bool {
			return strings.HasPrefix(labelBelow(name, at.domain), at.prefix)
		})
		if err != nil {
			return nil, fmt.Errorf("cannot look for test sets: %w", err)
		}
		for _, s := range sets {
			if id := r.maker(s); id != "" {
				found[id] = append(found[id], s)
			}
		}
	}
	return found, nil
}

func leftovers(found map[runID][]record.Set) (all []Leftover) {
	for _, id := range slices.Sorted(maps.Keys(found)) {
		all = append(all, Leftover{Sets: len(found[id]), MayBeRunning: id.mayBeRunning(), id: id, sets: found[id]})
	}
	return all
}

func (r *run) removeLeftovers(ctx context.Context) {
	r.report.Leftovers = slices.DeleteFunc(r.report.Leftovers, func(l Leftover) bool {
		if !l.MayBeRunning {
			known := map[record.Key]record.Set{}
			for _, s := range l.sets {
				known[s.Key] = s
			}
			r.report.add(r.removeRun(ctx, removeLeftovers, l.id, known))
			if l.HealthChecks > 0 {
				r.report.add(r.removeChecks(ctx, removeLeftovers, l.id, l.checks))
			}
		}
		return !l.MayBeRunning
	})
}

func (r *run) cleanUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanupTime)
	defer cancel()
	r.report.add(r.removeRun(ctx, cleanUp, r.id, r.made))
	if r.askedForCheck {
		r.report.add(r.removeChecks(ctx, checkCleanUp, r.id, r.madeChecks))
	}
}

// removal deletes the sets of one run.
type removal struct {
	*run
	of runID
	// left holds the sets that may still exist. A read may lag, so it starts with those that are known without one.
	left map[record.Key]record.Set
	// absent holds those that Route 53 said it did not find, whatever a read says.
	absent map[string]bool
}

func (r *run) removeRun(ctx context.Context, check Check, id runID, known map[record.Key]record.Set) Check {
	m := removal{r, id, known, map[string]bool{}}
	var err error
	for round := 0; ; round++ {
		found, listErr := r.find(ctx)
		for _, s := range found[id] {
			// A listing has Route 53's spelling, but may be old. Where it differs, what is known is tried first.
			if known, ok := m.left[s.Key]; !m.absent[spell(s)] && (!ok || known.Same(s) || round > 0) {
				m.left[s.Key] = s
			}
		}
		if len(m.left) == 0 {
			check = check.passed()
			if listErr != nil {
				check.Details = []string{"no listing confirms it"}
				check.evidence = []string{listErr.Error()}
			}
			return check
		}
		if round == removalRounds || ctx.Err() != nil {
			return m.failure(check, cmp.Or(err, listErr))
		}
		if err = m.delete(ctx, m.sorted()); err != nil {
			_ = route53.Sleep(ctx, 250*time.Millisecond<<round) // the next round notices an end
		}
	}
}

func (m removal) sorted() []record.Set {
	return aliasesFirst(slices.SortedFunc(maps.Values(m.left), func(a, b record.Set) int { return a.Compare(b.Key) }))
}

// aliasesFirst orders sets for deletion: a guardrail can protect the target of an alias.
func aliasesFirst(sets []record.Set) []record.Set {
	slices.SortStableFunc(sets, func(a, b record.Set) int { return min(len(a.Values), 1) - min(len(b.Values), 1) })
	return sets
}

// delete halves a rejected batch, so that one set cannot keep the others.
func (m removal) delete(ctx context.Context, sets []record.Set) error {
	if len(sets) == 0 {
		return nil
	}
	rejection, err := m.submit(ctx, m.of, "remove test sets", each(remove, sets))
	switch {
	case err != nil:
		return err
	case rejection == nil:
		for _, s := range sets {
			delete(m.left, s.Key)
		}
		return nil
	case rejection.Denied:
		return rejection
	}
	var rest []record.Set
	for _, s := range sets {
		if slices.Contains(rejection.NotFound, s.Key) {
			m.absent[spell(s)] = true
			delete(m.left, s.Key)
		} else {
			rest = append(rest, s)
		}
	}
	switch {
	case len(rest) < len(sets):
		return m.delete(ctx, rest)
	case len(sets) == 1 && !rejection.Stale && isBarePrimary(sets[0]):
		delete(m.left, sets[0].Key) // a listing that shows it brings it back
		return rejection
	case len(sets) == 1:
		return rejection
	}
	return cmp.Or(m.delete(ctx, sets[:len(sets)/2]), m.delete(ctx, sets[len(sets)/2:]))
}

// isBarePrimary reports whether a set is one that Route 53 should take in no change. If the reply to its CREATE was
// lost, its DELETE is rejected as invalid, and never as not found.
func isBarePrimary(s record.Set) bool {
	return s.Routing.Is(record.Failover) && s.Routing.Role == "PRIMARY" && s.Alias == nil && s.HealthCheck == ""
}

func (m removal) failure(check Check, cause error) Check {
	var evidence []string
	if cause != nil {
		evidence = append(evidence, cause.Error())
	}
	for _, s := range m.sorted() {
		evidence = append(evidence, "left in "+m.zone.ID+": "+spell(s))
	}
	return check.failed(fmt.Sprintf("sets left: %d", len(m.left)), evidence...)
}
