package consistency

import (
	"cmp"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// This file has the one order in which all changes go, whoever asks for them.

// stage orders the tasks that came together.
type stage int

const (
	changing    stage = iota // a delete, an update, or the stamp of a hold
	creating                 // it takes up room
	taking                   // it needs a fresh read, and frees no room
	following                // it may have to wait for another name, on account of an alias within the zone
	relabelling              // it changes only claims, and so no answer in DNS
)

// shape is what a plan may have in common with others that are refused for one reason, and what it needs of them.
type shape struct {
	size         record.Size
	growth       int // in sets
	stage        stage
	check, alias string
	recordType   string
	// targets has the names in the zone at which its aliases are to point, and left those at which they will no longer.
	targets, left []string
	// removes is set if it deletes records, and writes none.
	removes bool
}

func shapeOf(zone string, p plan.Plan) shape {
	s := shape{size: record.SizeOf(p.Changes)}
	s.size.Changes = max(s.size.Changes, 2) // a plan with none may have some after a fresh read
	for _, c := range p.Changes {
		s.add(zone, c)
	}

	var deletes, writes, stamps bool
	for _, o := range p.Outcomes {
		deletes = deletes || o.Old.Set != nil && o.New.Set == nil
		writes = writes || o.New.Set != nil && !o.IsOfClaimOnly()
		stamps = stamps || o.Action == plan.Hold
		if old := o.Old.Set; old != nil && old.Alias != nil && old.Alias.Zone == zone {
			// A plan that only prepares for the next may be about to leave it too.
			target := record.Name(old.Alias.Target)
			if len(p.Next) > 0 || !o.IsOfClaimOnly() && !slices.Contains(s.targets, target) {
				s.left = append(s.left, target)
			}
		}
	}
	s.removes = deletes && !writes
	switch {
	case len(p.Changes) > 0 && !deletes && !writes && !stamps && len(p.Next) == 0:
		s.stage = relabelling
	case len(s.targets) > 0:
		s.stage = following
	case p.Contested && s.growth >= 0:
		s.stage = taking
	case s.growth > 0:
		s.stage = creating
	}
	return s
}

func (s *shape) add(zone string, c record.Change) {
	switch c.Action {
	case record.Delete:
		s.growth--
		return
	case record.Create:
		s.growth++
	}
	s.check = cmp.Or(s.check, c.Set.HealthCheck)
	if c.Set.Type != record.TXT && !c.Set.IsAddress() {
		s.recordType = c.Set.Type
	}
	if a := c.Set.Alias; a != nil && a.Zone == zone {
		s.targets = append(s.targets, record.Name(a.Target))
	} else if a != nil {
		s.alias = a.Target
	}
}

// compareKind orders by the traits that have few values, the least suspect first.
func (s shape) compareKind(o shape) int {
	if s.stage == following && o.stage == following {
		return 0 // they are in the order of their aliases
	}
	return cmp.Or(
		cmp.Compare(s.stage, o.stage),
		cmp.Compare(min(len(s.check), 1), min(len(o.check), 1)),
		cmp.Compare(s.recordType, o.recordType),
	)
}

func (s shape) compareTarget(o shape) int {
	if s.stage == following {
		return 0
	}
	return cmp.Or(cmp.Compare(s.check, o.check), cmp.Compare(s.alias, o.alias))
}

// sortWorks orders a queue by kind. An alias comes after its target, and a
// target's delete after the aliases that leave it.
func sortWorks(works []*work) {
	writers, leavers := map[string][]*work{}, map[string][]*work{}
	for _, w := range works {
		if !w.shape.removes && w.shape.stage != relabelling {
			writers[w.Name] = append(writers[w.Name], w)
		}
		for _, name := range w.shape.left {
			leavers[name] = append(leavers[name], w)
		}
	}
	const visiting = -1
	depths := map[*work]int{}
	var visit func(*work) int
	visit = func(w *work) (depth int) {
		if known, seen := depths[w]; seen {
			return known
		}
		depths[w], w.after = visiting, nil
		var needed []*work
		for _, name := range w.shape.targets {
			needed = append(needed, writers[name]...)
		}
		if w.shape.removes {
			needed = append(needed, leavers[w.Name]...)
		}
		for _, other := range needed {
			if below := visit(other); below != visiting { // a loop of aliases has no order
				depth = max(depth, below+1)
				w.after = append(w.after, other)
				w.shape.stage = max(w.shape.stage, following)
			}
		}
		depths[w] = depth
		return depth
	}
	for _, w := range works {
		visit(w)
	}
	slices.SortStableFunc(works, func(a, b *work) int {
		return cmp.Or(a.shape.compareKind(b.shape), cmp.Compare(depths[a], depths[b]))
	})
}

// waits reports whether a work needs another that has neither ended nor been taken for the same batch.
func (w *work) waits(taken map[*work]bool) bool {
	return slices.ContainsFunc(w.after, func(o *work) bool { return !o.ended && !o.withdrawn && !taken[o] })
}

// goesFirst says which work starts the next batch: one that need not wait; what follows a write; what has never
// failed; the arrival that has waited longest for a turn; the search for a culprit that is under way; the first kind.
func goesFirst(a, b *work) int {
	waiting := func(w *work) int {
		if w.waits(nil) {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(waiting(a), waiting(b)),
		cmp.Compare(b.step, a.step),
		cmp.Compare(min(a.failures, 1), min(b.failures, 1)),
		cmp.Compare(a.arrival.served, b.arrival.served),
		cmp.Compare(b.arrival.number, a.arrival.number),
		a.suspects.compare(b.suspects),
		a.shape.compareKind(b.shape),
	)
}
