// Package rehearsal shows what a sidecar would do for a controller, by doing it in a copy of the zones.
package rehearsal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/external-dns/endpoint"
	dnsplan "sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
)

// Rehearsal is a sidecar that writes nothing. It serves one sync of a controller. Close it when done.
type Rehearsal struct {
	*sidecar.Sidecar
	cfg     *config.Serve
	webhook http.Handler

	mu sync.Mutex
	// wanted is what the controller has sent to be adjusted, and asked has the names that it has asked to change.
	wanted []byte
	asked  map[string]bool
	writes int
	net    map[record.Place]*change
}

// New reads the zones.
func New(ctx context.Context, cfg *config.Serve, world sidecar.World) (*Rehearsal, error) {
	if cfg.Registry != "txt" && cfg.Registry != "noop" {
		return nil, fmt.Errorf("--registry=%s would write its own table or objects; a plan takes txt or noop", cfg.Registry)
	}
	cfg.DryRun = false // the plan is of a sidecar that writes
	r := &Rehearsal{cfg: cfg, asked: map[string]bool{}, net: map[record.Place]*change{}}
	world.Pretend = r.note
	var err error
	if r.Sidecar, err = sidecar.New(ctx, cfg, world); err != nil {
		return nil, err
	}
	if err := r.Store.Pretend(ctx); err != nil {
		r.Close()
		return nil, err
	}
	r.webhook = r.Webhook()
	return r, nil
}

// ServeHTTP is the webhook. A refusal is part of the plan, and so no failure of the controller.
func (r *Rehearsal) ServeHTTP(w http.ResponseWriter, q *http.Request) {
	var body bytes.Buffer
	switch q.Method + " " + q.URL.Path {
	case "POST /adjustendpoints":
		q.Body = io.NopCloser(io.TeeReader(q.Body, &body))
		r.webhook.ServeHTTP(w, q)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.wanted = body.Bytes()
	case "POST /records":
		var changes dnsplan.Changes
		err := json.NewDecoder(q.Body).Decode(&changes)
		if err == nil {
			err = r.apply(q.Context(), &changes)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	default:
		r.webhook.ServeHTTP(w, q)
	}
}

func (r *Rehearsal) apply(ctx context.Context, changes *dnsplan.Changes) error {
	r.mu.Lock()
	for _, ep := range slices.Concat(changes.Create, changes.UpdateNew, changes.Delete) {
		r.asked[record.Name(ep.DNSName)] = true
	}
	r.mu.Unlock()
	if err := r.Provider.Apply(ctx, changes); !errors.Is(err, provider.ErrRefused) {
		return err
	}
	return nil
}

// Finish makes the syncs that would follow the controller's, until two change nothing, and returns what all have done.
// Some changes take two, such as a move to another zone, and so does a problem to settle.
func (r *Rehearsal) Finish(ctx context.Context) (Report, error) {
	const mostSyncs = 8
	r.mu.Lock()
	body := r.wanted
	r.mu.Unlock()
	var wanted []json.RawMessage
	if json.Unmarshal(body, &wanted) != nil {
		return Report{}, errors.New("the controller has ended without saying what it wants; " +
			"give the command that runs external-dns, with its sources")
	}
	var dump status.Dump
	for n, quiet := 0, 0; n < mostSyncs && quiet < 2; n++ {
		before := r.written()
		if err := r.sync(ctx, wanted); err != nil {
			return Report{}, err
		}
		dump = r.Provider.Dump(status.DumpFilter{Summary: true})
		if slices.ContainsFunc(dump.Problems, func(p status.Problem) bool { return p.Cause == plan.CauseQueued }) {
			_ = route53.Sleep(ctx, time.Second) // for Kubernetes to answer
		} else if r.written() == before {
			quiet++
		}
	}
	return r.report(dump), ctx.Err()
}

func (r *Rehearsal) written() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.writes
}

// sync plans as the controller does, at the names for which it has asked. So its filters still hold.
func (r *Rehearsal) sync(ctx context.Context, wanted []json.RawMessage) error {
	current, err := r.Provider.Records(ctx)
	if err != nil {
		return err
	}
	desired, err := r.Provider.Adjust(ctx, wanted)
	if err != nil {
		return err
	}
	next := dnsplan.Plan{
		Current: r.atAsked(current), Desired: r.atAsked(desired), ManagedRecords: r.cfg.ManagedRecordTypes,
		ExcludeRecords: r.cfg.ExcludeRecordTypes, Policies: []dnsplan.Policy{dnsplan.Policies[r.cfg.Policy]},
	}
	if len(next.ManagedRecords) == 0 {
		next.ManagedRecords = record.Types()
	}
	if r.cfg.Registry == "txt" {
		next.OwnerID = r.cfg.TXTOwnerID
	}
	return r.apply(ctx, next.Calculate().Changes)
}

func (r *Rehearsal) atAsked(list []byte) (endpoints []*endpoint.Endpoint) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.asked) > 0 {
		_ = json.Unmarshal(list, &endpoints) // we have made it
	}
	return slices.DeleteFunc(endpoints, func(ep *endpoint.Endpoint) bool { return !r.asked[record.Name(ep.DNSName)] })
}
