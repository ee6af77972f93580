package index

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Basis has every name that was looked at to judge another, whether or not anything was there.
type Basis []consistency.NameHash

// Add adds the names that it lacks.
func (b *Basis) Add(names ...consistency.NameHash) {
	for _, name := range names {
		if !slices.Contains(*b, name) {
			*b = append(*b, name)
		}
	}
}

// Survives reports whether none of the names has changed.
func (b Basis) Survives(changed map[consistency.NameHash]bool) bool {
	return len(changed) == 0 || !slices.ContainsFunc(b, func(name consistency.NameHash) bool { return changed[name] })
}

// Trace is [Index.At], and what its result rests on. That is observed, not derived, so it holds for any naming of claims.
func (ix Index) Trace(name string) (Copies, Basis) {
	var basis Basis
	copies := ix.at(name, basis.Tracing)
	return copies, basis
}

// Tracing returns a view that adds to the basis each name that is looked at.
func (b *Basis) Tracing(v plan.View) plan.View { return traced{v, b} }

type traced struct {
	plan.View
	basis *Basis
}

func (t traced) At(name string) []record.Set {
	t.basis.Add(consistency.HashOf(name))
	return t.View.At(name)
}

func (t traced) Parent() plan.View {
	if parent := t.View.Parent(); parent != nil {
		return traced{parent, t.basis}
	}
	return nil
}
