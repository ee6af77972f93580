// Package provider answers the three operations of external-dns's protocol: [Provider.Records],
// [Provider.Adjust] and [Provider.Apply]. Only the last changes a record.
// [Provider.KeepHouse] clears away what no sync asks about.
//
// It steers the controller through what it
// lists: a record that it may take is hidden, so the controller asks to create
// it, and one of ours that needs a write is marked, so the controller asks to update it.
package provider

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// ErrRefused marks an apply of which some part was refused or failed. Any other
// error means that the request could not be served now.
var ErrRefused = errors.New("not every change was applied")

// Objects is what the provider needs of Kubernetes.
type Objects interface {
	Settings(context.Context, kube.Ref) (map[string]string, error)
	Examine(context.Context, kube.Question) kube.Finding
	ClusterUID(context.Context) (string, error)
	Event(resource, eventType, reason, message string)
	EventsErr() error
}

// Options configures a [Provider].
type Options struct {
	Store *consistency.Store
	// Rules gets its Memory and Revision from the provider.
	Rules  plan.Rules
	Filter *endpoint.DomainFilter
	// ZoneFilters are checked against the zones that exist.
	ZoneFilters status.Filters
	// Interval is the controller's, or 0. Announces is set if it sends the event [status.RecordReady].
	Interval  time.Duration
	Announces bool
	Spelling  status.Spelling
	// SkipsType says whether the controller leaves a record type alone. If it is nil, it skips none.
	SkipsType func(recordType string) bool
	// Objects is nil where there is no Kubernetes to ask.
	Objects Objects

	PreferCNAME    bool
	EvaluateHealth bool
	AliasZones     map[string]string
	// ClusterWeight is nil unless every address record is to be a weighted member.
	ClusterWeight *int64
	// TakeOverNamespaces has the namespaces in which the take-over annotation counts. If it is nil, all do.
	TakeOverNamespaces map[string]bool
	// Checks is nil where no health check is ever managed.
	Checks *health.Keeper

	Limits guard.Limits
	// ApprovedHolds has the ids of the holds whose deletes may go ahead.
	ApprovedHolds []string
	// Journal, which may be nil, is the one that the store writes. Its failure is reported.
	Journal *journal.Journal
	// NeverCacheForeign keeps every zone that has a foreign claim out of the cache.
	NeverCacheForeign bool
	MaxListBytes      int
	DryRun            bool

	// Wrote, if set, is told of each write that has landed. It is called concurrently.
	Wrote func(record.Zone, plan.Outcome)
	// Settings is shown in the dump. It must contain no secret.
	Settings map[string]any
	// Random returns numbers in [0, 1).
	Random func() float64
	// Stagger, if set, is called between the two parts of an apply. See [consistency.Options.Stagger].
	Stagger func(zoneID string)
	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// Provider answers the controller. It is safe for concurrent use.
type Provider struct {
	opts       Options
	rules      *plan.Rules
	translator *translate.Translator
	memory     *index.Memory
	board      *status.Board
	guard      *keeper
	departures departures
	ledger     *status.Ledger
	losses     *status.Losses
	watch      watch
	// sentToBoth stands in for [plan.Claim.Both] where there are no claims.
	sentToBoth *lru.Cache[record.Key, struct{}]
	// named is nil until health checks are first of interest.
	named atomic.Pointer[namedChecks]

	// adjusted and listed are the last answers. They serve again while nothing that they rest on changes.
	adjusted atomic.Pointer[adjustment]
	listed   atomic.Pointer[listing]
	listMu   sync.Mutex // locked while a listing is built
	// autoID is nil until Kubernetes has identified the cluster.
	autoID atomic.Pointer[string]

	publishMu    sync.Mutex
	keepingHouse atomic.Bool
	// stop ends what [Provider.Start] began.
	stop  func()
	ready atomic.Pointer[error] // the last answer of Ready

	mu      sync.Mutex
	sync    syncState
	results results
	pulse   status.Pulse
}

// New returns a provider. It reads nothing until it is asked to.
func New(opts Options) *Provider {
	p := &Provider{
		opts: opts, memory: index.NewMemory(opts.Random), ledger: status.NewLedger(),
		losses: status.NewLosses(), pulse: status.Pulse{Interval: opts.Interval}, stop: func() {},
		sync: syncState{wanted: &index.Wanted{}}, watch: watch{due: map[place]bool{}},
	}
	p.sentToBoth, _ = lru.New[record.Key, struct{}](rememberedBoth) // fails only for a size below 1
	p.rules = &p.opts.Rules
	p.rules.Memory, p.rules.Revision = p.memory, p.memory.NewRevision
	p.rules.AutoID = p.knownAutoID
	p.translator = translate.New(translate.Options{
		Rules: p.rules, PreferCNAME: opts.PreferCNAME, EvaluateHealth: opts.EvaluateHealth,
		AliasZones: opts.AliasZones, ClusterWeight: opts.ClusterWeight,
		TakeOverNamespaces: opts.TakeOverNamespaces,
		ShownCheck:         func(id string) string { return p.checkTable().Lead(id) },
	})
	reporting := status.BoardOptions{Log: opts.Log, Metrics: opts.Metrics, Spelling: opts.Spelling}
	if opts.Objects != nil && !opts.DryRun {
		reporting.Event = opts.Objects.Event
	}
	p.board = status.NewBoard(reporting)
	p.guard = newKeeper(&p.opts, p.losses)
	p.departures.byPlace = map[record.Place]departure{}
	opts.Store.OnChange(p.publish)
	p.publish()
	return p
}

// DomainFilter returns the configured filter. The controller asks only once, so
// the zones that happen to exist now must not narrow it.
func (p *Provider) DomainFilter() *endpoint.DomainFilter { return p.opts.Filter }

func (p *Provider) manages(name string) bool {
	return !p.opts.Filter.IsConfigured() || p.opts.Filter.Match(name)
}

func (p *Provider) skips(recordType string) bool {
	return p.opts.SkipsType != nil && p.opts.SkipsType(recordType)
}
