package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Findings is all that a piece of work has found, by subject.
type Findings map[string]any

// TwinAdjust returns what the provider makes of a request, and what it does with nothing kept. It begins no sync.
func (p *Provider) TwinAdjust(ctx context.Context, texts []json.RawMessage) (cached, naive Findings) {
	cached = p.findAdjusted(ctx, texts)
	kept := p.adjusted.Swap(nil)
	defer p.adjusted.Store(kept)
	return cached, p.findAdjusted(ctx, texts)
}

func (p *Provider) findAdjusted(ctx context.Context, texts []json.RawMessage) Findings {
	done, _ := p.adjustAll(ctx, texts)
	var endpoints []json.RawMessage
	_ = json.Unmarshal(done.answer, &endpoints)
	var answer, wanted []string
	for _, text := range endpoints {
		answer = append(answer, string(text))
	}
	for _, w := range done.wanted.Sorted() {
		wanted = append(wanted, w.String())
	}
	slices.Sort(answer)
	return Findings{
		"answer": answer, "wanted": wanted, "problems": sortedTexts(slices.Concat(done.notices, p.checkProblems(done.checks))),
		"unowned": done.wantsUnowned, "demand": done.checks.demand.Needs, "leftover": done.checks.leftover,
	}
}

func sortedTexts(problems []status.Problem) (texts []string) {
	for _, p := range problems {
		texts = append(texts, fmt.Sprint(p.Key, p.Cause, p.Reason, p.Resource))
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// TwinList returns the provider's listing, and one that is built anew. Each comes with what is remembered after it.
func (p *Provider) TwinList() (cached, naive Findings) {
	list, wanted := p.list(nil), p.currentlyWanted()
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		cached = p.findListed(list, snap)
		naive = p.findListed(p.buildListing(snap, wanted), snap)
	})
	return cached, naive
}

func (p *Provider) findListed(list *listing, snap consistency.Snapshot) Findings {
	remembered := map[record.Place][2]bool{}
	for _, z := range snap.Zones {
		for name := range z.Names {
			for _, s := range z.At(name) {
				remembered[s.In(z.Zone().ID)] = [2]bool{p.memory.WasOurs(z.Zone().ID, s), p.memory.SeemedOurs(z.Zone().ID, s)}
			}
		}
	}
	return Findings{"answer": string(list.body), "observation": list.observation, "remembered": remembered, "twins": len(p.memory.Twins())}
}

// Memory returns what the provider remembers of its records.
func (p *Provider) Memory() *index.Memory { return p.memory }
