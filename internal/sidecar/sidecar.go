// Package sidecar wires the packages together. The binary and the tests build the same thing.
package sidecar

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/api"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
)

// World is all that lies outside the process. A zero field gets the real thing, or nothing.
type World struct {
	Connect func(context.Context, route53.Identity) (route53.API, error)
	Objects provider.Objects
	// Random returns numbers in [0, 1). It is called concurrently.
	Random func() float64
	// Stagger is [consistency.Options.Stagger].
	Stagger func(zoneID string)
	Log     *slog.Logger
	Metrics *metrics.Metrics
	// Settings is shown in the dump.
	Settings map[string]any
	// Journal stands in for the place that --journal names.
	Journal journal.Storage
	// Pretend, if set, is told of each write, which is not made. The caller must begin with [consistency.Store.Pretend].
	Pretend func(record.Zone, plan.Outcome)
}

func (w World) complete() World {
	if w.Connect == nil {
		w.Connect = route53.Connect
	}
	if w.Random == nil {
		w.Random = rand.Float64
	}
	if w.Log == nil {
		w.Log = slog.New(slog.DiscardHandler)
	}
	if w.Metrics == nil {
		w.Metrics = metrics.New()
	}
	return w
}

// Sidecar is a sidecar that is not listening yet. Close it when done.
type Sidecar struct {
	*api.Server
	Store *consistency.Store
	// Journal is nil without --journal, and in a dry run.
	Journal *journal.Journal
	Checks  *health.Keeper
}

// New checks the flags and builds a sidecar. It calls nobody.
func New(ctx context.Context, cfg *config.Serve, w World) (*Sidecar, error) {
	w = w.complete()
	rules, rulesErr := cfg.OwnershipRules()
	rulesErr = errors.Join(rulesErr, cfg.CheckSharedOwner(w.Objects != nil))
	weight, weightErr := cfg.Weight()
	aliasZones, aliasErr := cfg.AliasZones()
	limits, limitsErr := cfg.GuardLimits()
	approved, approvedErr := cfg.ApprovedHolds()
	takeOver, takeOverErr := cfg.TakeOverNamespaces()
	skipsType, typesErr := cfg.SkipsType()
	checkOpts, checkErr := cfg.HealthChecks()
	storage, storageErr := w.Journal, error(nil)
	if storage == nil {
		storage, storageErr = kube.Access{Kubeconfig: cfg.Kubeconfig}.Journal(cfg.Journal)
	}
	if err := errors.Join(rulesErr, weightErr, aliasErr, limitsErr, approvedErr, takeOverErr,
		typesErr, checkErr, storageErr, cfg.CheckLimits()); err != nil {
		return nil, err
	}
	var changes *journal.Journal
	if storage != nil && !cfg.DryRun {
		changes = journal.New(storage, journal.Options{Log: w.Log})
	}
	store, filter, err := NewStore(ctx, cfg.Zones, cfg.AWS, consistency.Options{
		RescanInterval: cfg.ZoneRescanInterval, DryRun: cfg.DryRun,
		Journal: changes, Writer: consistency.Writer{
			By: journal.BySidecar, Owner: cfg.TXTOwnerID, Cluster: cfg.ClusterID, Cipher: rules.Codec.Cipher(),
		},
	}, w)
	if err != nil {
		return nil, err
	}
	checkOpts.Clients = store.Clients()
	checkOpts.Random = w.Random
	checkOpts.Pretend = w.Pretend != nil
	checkOpts.DryRun = checkOpts.DryRun || checkOpts.Pretend
	checkOpts.Log = w.Log
	checkOpts.Metrics = w.Metrics
	checks := health.New(checkOpts)
	changes.DescribeChecks(checks.Describe)
	filters := cfg.Filters()
	for _, client := range store.Clients() {
		filters.RoleZones = append(filters.RoleZones, client.Only...)
	}
	p := provider.New(provider.Options{
		Store: store, Rules: rules, Filter: filter, Objects: w.Objects, TakeOverNamespaces: takeOver, Checks: checks,
		SkipsType: skipsType, ZoneFilters: filters, Interval: cfg.Interval, Spelling: status.Spelling(cfg.Chart),
		Announces:   slices.Contains(cfg.EventsEmit, status.RecordReady),
		PreferCNAME: cfg.AWSPreferCNAME, EvaluateHealth: cfg.AWSEvaluateTargetHealth,
		AliasZones: aliasZones, ClusterWeight: weight,
		Limits: limits, ApprovedHolds: approved, Journal: changes,
		NeverCacheForeign: cfg.InvalidateOnForeign == "zone", MaxListBytes: int(cfg.MaxBodySize), DryRun: cfg.DryRun,
		Wrote: w.Pretend, Settings: w.Settings, Random: w.Random, Stagger: w.Stagger, Log: w.Log, Metrics: w.Metrics,
	})
	server := &api.Server{
		Provider: p, Metrics: w.Metrics, Log: w.Log, Deadline: cfg.RequestDeadline, MaxBody: cfg.MaxBodySize,
	}
	return &Sidecar{Server: server, Store: store, Journal: changes, Checks: checks}, nil
}

// Start reads the zones and watches the controller, without waiting for a request.
func (s *Sidecar) Start() {
	s.Store.Start()
	s.Provider.Start()
}

// Close waits for any batch in flight, and then for the journal.
func (s *Sidecar) Close() {
	const patience = 5 * time.Second
	s.Store.Close()
	s.Provider.Close()
	s.Checks.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := s.Journal.Close(ctx); err != nil {
		s.Log.Warn("the journal lacks the last changes, or their outcome", "error", err)
	}
}

// NewStore completes opts from the flags, and returns the store and the filter of names.
func NewStore(
	ctx context.Context, zones config.Zones, aws config.AWS, opts consistency.Options, w World,
) (*consistency.Store, *endpoint.DomainFilter, error) {
	w = w.complete()
	filter, filterErr := zones.Filter()
	accesses, accessErr := aws.Accesses()
	if err := errors.Join(filterErr, accessErr); err != nil {
		return nil, nil, err
	}
	pacers := map[string]*route53.Pacer{}
	for _, access := range accesses {
		access.Caller = strings.Trim(opts.Writer.Owner+"@"+opts.Writer.Cluster, "@")
		sdk, err := w.Connect(ctx, access.Identity)
		if err != nil {
			return nil, nil, err
		}
		if pacers[access.Account()] == nil {
			pacers[access.Account()] = route53.NewPacer(aws.AWSRequestsPerSecond, aws.AWSChangesPerSecond, w.Random)
		}
		opts.Clients = append(opts.Clients, &route53.Client{
			Name: access.String(), Only: access.Only, API: sdk, Pacer: pacers[access.Account()],
			ReadAttempts: aws.AWSAPIRetries, Metrics: w.Metrics,
		})
	}
	opts.LeftOutBy = func(zone record.Zone) string { return zones.LeftOutBy(filter, zone) }
	if len(zones.AWSZoneTags) > 0 {
		opts.AcceptTags = zones.AcceptsTags
	}
	opts.ZoneListTTL = aws.AWSZonesCacheDuration
	opts.BatchLimit = aws.BatchLimit()
	opts.BatchInterval = aws.AWSBatchChangeInterval
	opts.Random = w.Random
	opts.Stagger = w.Stagger
	opts.Log = w.Log
	opts.Metrics = w.Metrics
	return consistency.New(opts), filter, nil
}
