package provider

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/jsonlist"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Most of a sync is the sync before, in another order. So an adjust leaves behind what it made of each name, and
// the next one uses that if all that it rests on is the same:
//
//   - the text of each endpoint at the name, with none added and none missing;
//   - what Kubernetes says of each, which is asked again every time;
//   - the sets that were read for it, and the list of zones;
//   - the table of health checks.
//
// Nothing that is kept depends on the time or on the [index.Memory]. A gap does, and is audited anew.

// forms is what one adjust leaves for the next. An adjust has it to itself, and one that runs beside it starts with none.
type forms struct {
	byText map[textID]*form
	wanted *index.Wanted
	mark   consistency.Mark
	checks *health.Table
	// gone has the names that have lost an endpoint since the last pass.
	gone []string
	// visit numbers the walks over a request.
	visit uint32
}

func newForms() *forms { return &forms{byText: map[textID]*form{}, wanted: &index.Wanted{}} }

// textID is the start of the SHA-256 of an endpoint's JSON.
type textID [16]byte

// form is what became of one endpoint.
type form struct {
	at *judgedName
	// lookup is nil if the endpoint's text says all.
	lookup *lookup
	answer jsonlist.Part
	visit  uint32
}

// judgedName is what the endpoints of one name have in common.
type judgedName struct {
	name  string
	basis index.Basis
	// effects is nil if there are none.
	effects *effects
	// met is the number of wanted copies, if an audit has found each ours and as wanted. Otherwise it is 0.
	met   int32
	visit uint32
	// stale is set if the name must be adjusted again: an endpoint has changed, or the result rests on something that is not watched.
	stale bool
}

// effects is what adjusting a name does for the sync as a whole.
type effects struct {
	notices []Problem
	// wantsUnowned is set if the name has a record that nobody seems to own, and one is wanted that is not ours.
	wantsUnowned bool
	// needs and leftover are for the [attacher].
	needs    []zoneNeed
	leftover bool
}

func (at *judgedName) effect() *effects {
	if at.effects == nil {
		at.effects = &effects{}
	}
	return at.effects
}

// ask is one endpoint of a request.
type ask struct {
	text []byte
	*form
}

func decodeEndpoint(text []byte) (ep *endpoint.Endpoint, err error) {
	err = json.Unmarshal(text, &ep)
	return ep, err
}

// recognise finds or begins the form of each endpoint, and drops the others. It keeps no decoded endpoint: all at once take much memory.
func (p *Provider) recognise(ctx context.Context, fs *forms, texts [][]byte) ([]ask, error) {
	asks, distinct := make([]ask, 0, len(texts)), 0
	fs.visit++
	for i, text := range texts {
		sum := sha256.Sum256(text)
		f := fs.byText[textID(sum[:])]
		if f == nil {
			ep, err := decodeEndpoint(text)
			if err != nil {
				return nil, fmt.Errorf("endpoint %d: %w", i+1, err)
			} else if ep == nil {
				continue
			}
			name, _ := record.ParseName(ep.DNSName) // an invalid name only groups endpoints that do not affect each other
			f = &form{at: &judgedName{name: name, stale: true}, lookup: p.lookUp(ctx, ep)}
			fs.byText[textID(sum[:])] = f
		} else if found := p.lookUpAgain(ctx, f.lookup); found != f.lookup {
			f.lookup, f.at.stale = found, true
		}
		if asks = append(asks, ask{text, f}); f.visit != fs.visit {
			f.visit, distinct = fs.visit, distinct+1
		}
	}
	if distinct == len(fs.byText) {
		return asks, nil
	}
	for id, f := range fs.byText {
		if f.visit != fs.visit {
			fs.gone = append(fs.gone, f.at.name)
			delete(fs.byText, id)
		}
	}
	return asks, nil
}

// outdated returns the names that must be adjusted, each with its endpoints in the order of the request. Some may have none left.
func (fs *forms) outdated(asks []ask, snap consistency.Snapshot, checks *health.Table, doubted map[record.Key]bool) map[string][]ask {
	todo := map[string][]ask{}
	for _, name := range fs.gone {
		todo[name] = nil
	}
	for key := range doubted {
		todo[key.Name] = nil
	}
	changed, known := snap.ChangedSince(fs.mark)
	for _, q := range asks {
		if !known || checks != fs.checks || q.at.stale || !q.at.basis.Survives(changed) {
			todo[q.at.name] = nil
		}
	}
	fs.gone, fs.mark, fs.checks = nil, snap.Mark(), checks
	for i := 0; i < len(asks) && len(todo) > 0; i++ {
		if others, outdated := todo[asks[i].at.name]; outdated {
			todo[asks[i].at.name] = append(others, asks[i])
		}
	}
	return todo
}

// names returns each name of a request once.
func (fs *forms) names(asks []ask) []*judgedName {
	fs.visit++
	names := make([]*judgedName, 0, len(asks))
	for _, q := range asks {
		if q.at.visit != fs.visit {
			q.at.visit, names = fs.visit, append(names, q.at)
		}
	}
	return names
}
