package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/jsonlist"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Findings is all that a piece of work has found, by subject.
type Findings map[string]any

// TwinAdjust makes one pass of an adjust with the forms that the provider has, and one with none. It begins no sync.
func (p *Provider) TwinAdjust(ctx context.Context, texts [][]byte) (cached, naive Findings) {
	p.forms.CompareAndSwap(nil, newForms())
	return p.findAdjusted(ctx, p.forms.Load(), texts), p.findAdjusted(ctx, newForms(), texts)
}

func (p *Provider) findAdjusted(ctx context.Context, fs *forms, texts [][]byte) (found Findings) {
	asks, _ := p.recognise(ctx, fs, texts)
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		a := p.newAdjuster(snap, p.currentlyWanted())
		audit := a.audit(a.update(fs, asks, snap), nil)
		var answer jsonlist.List
		for _, q := range asks {
			answer.Add(q.answer)
		}
		slices.SortFunc(audit.Differences, func(a, b status.Difference) int {
			return cmp.Compare(fmt.Sprint(a.Zone, a.Key, a.Age), fmt.Sprint(b.Zone, b.Key, b.Age))
		})
		found = Findings{
			"answer": string(answer.Bytes()), "wanted": a.wanted.Sorted(func(string) bool { return true }), "digest": a.wanted.Digest(), "audit": audit,
			"problems": sortedTexts(append(a.notices, p.checkProblems(a.checks)...)), "unowned": a.wantsUnowned, "demand": a.checks.demand, "leftover": a.checks.leftover,
		}
	})
	return found
}

func sortedTexts(problems []Problem) (texts []string) {
	for _, p := range problems {
		texts = append(texts, fmt.Sprint(p.Key, p.Cause, p.Reason, p.Resource))
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// TwinList returns the provider's listing, and one that is built from nothing. Each comes with what is remembered after it.
func (p *Provider) TwinList() (cached, naive Findings) {
	list, wanted := p.list(nil), p.currentlyWanted()
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		cached = p.findListed(list, snap)
		naive = p.findListed(p.buildListing(snap, wanted, time.Now(), earlier{}), snap)
	})
	return cached, naive
}

func (p *Provider) findListed(list *listing, snap consistency.Snapshot) Findings {
	remembered := map[located][2]bool{}
	for _, z := range snap.Zones {
		for name := range z.Names {
			for _, s := range z.At(name) {
				remembered[located{z.Zone().ID, s.Key}] = [2]bool{p.memory.WasOurs(z.Zone().ID, s), p.memory.SeemedOurs(z.Zone().ID, s)}
			}
		}
	}
	return Findings{"answer": string(list.body.Bytes()), "observation": list.observation, "remembered": remembered, "twins": sortedTexts(p.memory.Twins())}
}

// Memory returns what the provider remembers of its records.
func (p *Provider) Memory() *index.Memory { return p.memory }
