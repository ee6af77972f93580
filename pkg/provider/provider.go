// Package provider turns external-dns's endpoints into record sets and back,
// decides which zones a name belongs to, and keeps the list of standing problems.
//
// It starts no change of its own. It steers the controller through what it
// lists: a record that it may take is hidden, so the controller asks to create
// it, and one of ours that needs a write is marked, so the controller asks to update it.
package provider

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
)

// ErrRefused marks an apply of which some part was refused or failed. Any other
// error means that the request could not be served now.
var ErrRefused = errors.New("not every change was applied")

// Objects is what the provider needs of Kubernetes.
type Objects interface {
	Settings(context.Context, kube.Ref) (map[string]string, error)
	Warn(resource, reason, message string)
}

// Options configures a [Provider].
type Options struct {
	Store *consistency.Store
	// Rules gets its Memory and Revision from the provider.
	Rules  ownership.Rules
	Filter *endpoint.DomainFilter
	// Objects is nil where there is no Kubernetes to ask.
	Objects Objects

	PreferCNAME    bool
	EvaluateHealth bool
	AliasZones     map[string]string
	// ClusterWeight is nil unless every address record is to be a weighted member.
	ClusterWeight *int64

	GuardNames, GuardPercent int
	// NeverCacheForeign keeps every zone that holds a foreign claim out of the cache.
	NeverCacheForeign bool
	MaxListBytes      int
	DryRun            bool

	// Settings is shown in the dump. It must hold no secret.
	Settings map[string]any
	// Random returns numbers in [0, 1).
	Random  func() float64
	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// Provider answers the controller. It is safe for concurrent use.
type Provider struct {
	opts     Options
	rules    *ownership.Rules
	aliases  aliasZones
	memory   *memory
	problems *problems
	guard    *guard

	listMu sync.Mutex // held while the list of records is built
	listed *listing

	mu         sync.Mutex
	wanted     *wanted
	adjustedAt time.Time
	applied    bool              // since the last adjust
	abandoned  []consistency.Job // still running, with nobody waiting for them
}

// New returns a provider. It reads nothing until it is asked to.
func New(opts Options) *Provider {
	p := &Provider{
		opts: opts, aliases: newAliasZones(opts.AliasZones), memory: newMemory(opts.Random), wanted: &wanted{},
		problems: newProblems(opts), guard: &guard{names: opts.GuardNames, percent: opts.GuardPercent, gauge: opts.Metrics.HeldDeletes},
	}
	p.rules = &p.opts.Rules
	p.rules.Memory, p.rules.Revision = p.memory, p.memory.newRevision
	return p
}

// DomainFilter returns the configured filter. The controller asks only once, so
// the zones that happen to exist now must not narrow it.
func (p *Provider) DomainFilter() *endpoint.DomainFilter { return p.opts.Filter }

func (p *Provider) manages(name string) bool {
	return !p.opts.Filter.IsConfigured() || p.opts.Filter.Match(name)
}

// Ready says why the zones have not been read yet, or returns nil. It names no
// zone and no record, because the health address is not private.
func (p *Provider) Ready() error {
	var err error
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		loaded, loading, failed := p.noteZones(snap)
		switch {
		case !snap.Listed && len(snap.Accounts) > 0:
			err = errors.New("the hosted zones cannot be listed; the log has the cause")
		case !snap.Listed:
			err = errors.New("the hosted zones have not been listed yet")
		case loaded == 0 && loading+failed > 0:
			err = fmt.Errorf("no zone has been read yet: %d loading, %d unreadable; the log has the cause", loading, failed)
		}
	})
	return err
}

// noteZones updates the problems and the metric that are about whole zones.
func (p *Provider) noteZones(snap consistency.Snapshot) (loaded, loading, failed int) {
	var found []Problem
	for account, err := range snap.Accounts {
		found = append(found, Problem{Zone: account, Cause: ownership.CauseUnreadable, Reason: err.Error()})
	}
	if snap.Listed && len(snap.Zones) == 0 {
		found = append(found, Problem{Cause: ownership.CauseNoZone, Reason: "no hosted zone passes the filters; check the credentials, --domain-filter and the other zone filters"})
	}
	ready := 0
	for _, z := range snap.Zones {
		switch {
		case z.Err != nil:
			failed++
			found = append(found, Problem{Zone: z.Zone().ID, Cause: ownership.CauseUnreadable, Reason: "zone " + z.Zone().Name + ": " + z.Err.Error()})
		case z.Loaded:
			ready++
		default:
			loading++
		}
		if z.Loaded {
			loaded++
		}
	}
	p.problems.replace(sourceZones, found)
	for state, n := range map[string]int{"ready": ready, "loading": loading, "unreadable": failed + len(snap.Accounts)} {
		p.opts.Metrics.Zones.WithLabelValues(state).Set(float64(n))
	}
	return loaded, loading, failed
}

// supersede stops the work of requests that were answered before it was done.
// The controller is planning again, and what it wanted then may be out of date.
func (p *Provider) supersede() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, job := range p.abandoned {
		job.Stop()
	}
	p.abandoned = nil
}

func (p *Provider) succeeded(operation string, at time.Time) {
	p.opts.Metrics.LastSuccess.WithLabelValues(operation).Set(float64(at.Unix()))
}
