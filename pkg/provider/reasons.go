package provider

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// The controller says only that a record is no longer wanted. This file asks the record's object why.

// departure is what is known of a record from the last sync that wanted it.
type departure struct {
	object string
	began  time.Time
}

// departures has the records that this process has seen wanted, and then not.
// A place has a zone if the record was meant for one.
type departures struct {
	mu      sync.Mutex
	byPlace map[record.Place]departure
}

// note takes in a sync. A quiet one before it has asked for no delete, so none of the earlier departures has a record.
func (ds *departures) note(last syncState, wanted *index.Wanted, quiet bool) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	isWanted := func(at record.Place) bool {
		return at.Zone == "" && wanted.Has(at.Key) || wanted.HasIn(at.Zone, at.Key)
	}
	maps.DeleteFunc(ds.byPlace, func(at record.Place, _ departure) bool { return quiet || isWanted(at) })
	for _, records := range last.wanted.Changed(wanted) {
		for _, w := range records {
			if at := w.In(w.Pin); !isWanted(at) {
				ds.byPlace[at] = departure{w.Resource, last.began}
			}
		}
	}
}

// of returns the departures of some drops. Unless the controller is blind, it forgets all others.
func (ds *departures) of(drops []drop, blind bool) map[record.Place]departure {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	found, kept := map[record.Place]departure{}, map[record.Place]departure{}
	for _, d := range drops {
		for _, at := range [...]record.Place{d.In(""), d.In(strings.ToUpper(d.Zone))} {
			if known, ok := ds.byPlace[at]; ok {
				found[d.Place], kept[at] = known, known
			}
		}
	}
	if !blind {
		ds.byPlace = kept
	}
	return found
}

// giveReasons returns the deletes as the guard needs them. The copies and
// types of a name share one question to their object.
func (p *Provider) giveReasons(ctx context.Context, drops []drop, wanted *index.Wanted, blind bool) []guard.Delete {
	departed, answers := p.departures.of(drops, blind), map[kube.Question]kube.Finding{}
	deletes, now := make([]guard.Delete, len(drops)), time.Now()
	for i, d := range drops {
		deletes[i] = d.Delete
		question := p.guard.question(d.Delete)
		if question == guard.Nothing || d.Reason == guard.Replaced {
			continue
		}
		q := kube.Question{Resource: d.Object, Host: d.Name, Sync: now, Brief: question == guard.WhetherItStillNames}
		if last := departed[d.Place]; last.object != "" {
			q.Resource, d.shortened = last.object, false
			if !q.Brief {
				q.Since = last.began
			}
		}
		givesAnother := func(w index.WantedRecord) bool {
			if w.Resource == "" || q.Resource == "" {
				return w.Key == d.Key
			}
			return w.Resource == q.Resource || d.shortened && strings.HasPrefix(w.Resource, q.Resource)
		}
		if slices.ContainsFunc(wanted.At(d.Name), givesAnother) {
			deletes[i].Reason = guard.Given
			continue
		}
		if _, asked := answers[q]; !asked && p.opts.Objects != nil {
			answers[q] = p.opts.Objects.Examine(ctx, q)
		}
		deletes[i].Reason = reasonOf(answers[q], question, d.shortened)
	}
	return deletes
}

func reasonOf(f kube.Finding, question guard.Question, shortened bool) guard.Reason {
	switch f {
	case kube.Gone:
		if shortened {
			return guard.Unknown
		}
		return guard.Given
	case kube.Edited, kube.NoAddress:
		return guard.Given
	case kube.NamesHost:
		return guard.Lacking
	case kube.LacksHost:
		if question == guard.WhetherItStillNames {
			return guard.Given // it did when the hold began
		}
	case kube.Unanswered:
		return guard.Awaited
	case kube.CannotTell:
	}
	return guard.Unknown
}

// hasPassedOn reports whether another object now gives a record, so that its claim should name that one. The controller
// asks for no update then, and after a restart a delete is judged by the claim's object alone. Of two objects
// that give one record, it may send either in any sync, so that alone is no reason to write.
func (p *Provider) hasPassedOn(c claim.Claim, host, resource string) bool {
	ctx, cancel := context.WithCancel(context.Background())
	cancel() // the views are locked, so nothing may wait
	q := kube.Question{Resource: c.Resource, Host: host, Since: p.currentSync().began, Brief: true}
	if f := p.opts.Objects.Examine(ctx, q); f == kube.NamesHost || f == kube.Unanswered {
		return false
	}
	return p.opts.Objects.Examine(ctx, kube.Question{Resource: resource, Host: host, Brief: true}) == kube.NamesHost
}
