// Package health makes, finds and deletes the Route 53 health checks that a sidecar manages.
//
// Checks belong to an account and lie outside every batch, so nothing here can be
// fenced. Instead, all state can be rebuilt from a listing: a check's reference says
// whose it is, and the record sets say whether it is in use. A check is never updated.
package health

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Options configures a [Keeper].
type Options struct {
	Maker
	Clients []*route53.Client
	// On is set if checks are managed. Without it the keeper only clears away those of an earlier setting.
	On bool
	// ClusterURL is the cluster's own check, or nil.
	ClusterURL *URL
	// Limit is the most other checks in an account.
	Limit int
	// Interval is the time between two rescans of a zone, and so between two listings of the checks.
	Interval time.Duration
	DryRun   bool
	// Pretend, in a dry run, takes each check that would be made to exist, and to pass.
	Pretend bool

	// Random returns numbers in [0, 1).
	Random  func() float64
	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// Need is a check that some wanted record should have, in the account of one of its zones.
type Need struct {
	Client *route53.Client
	URL    URL
}

// Demand is what one sync has to say of checks.
type Demand struct {
	// Needs has every need, and whether any zone that it is for has been read.
	Needs map[Need]bool
	// Named has the id of every check that a set in the views names, with the identity of that set's zone.
	Named map[string]*route53.Client
	// Complete is set if the views have every managed zone.
	Complete bool
	// Doubtful is set if Route 53 has rejected a set for its managed check.
	Doubtful bool
}

// Keeper keeps the checks of one sidecar. It is safe for concurrent use.
type Keeper struct {
	opts  Options
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup
	table atomic.Pointer[Table]

	mu       sync.Mutex // guards what follows, and every account
	accounts []*account
	demand   Demand
}

// New returns a keeper. It calls nobody until [Keeper.Want] gives it reason to.
func New(opts Options) *Keeper {
	k := &Keeper{opts: opts}
	k.life, k.end = context.WithCancel(context.Background())
	for _, client := range opts.Clients {
		k.accounts = append(k.accounts, newAccount(client))
	}
	k.publish()
	return k
}

// Close stops all work. A create that it cuts short is found by the next process.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.end()
	k.mu.Unlock()
	k.tasks.Wait()
}

// Options returns what the keeper was made with.
func (k *Keeper) Options() Options { return k.opts }

// Table returns what is known of the checks. It is the same pointer for as long as that does not change.
func (k *Keeper) Table() *Table { return k.table.Load() }

// Want takes in a sync's demand, and starts the listings and creates that are due.
// It returns a channel for each account whose work may yet meet a need, closed when that work ends.
func (k *Keeper) Want(d Demand) (busy []<-chan struct{}) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.demand = d
	k.publish()
	for _, a := range k.accounts {
		if k.life.Err() != nil {
			break
		}
		a.doubted = a.doubted || d.Doubtful
		urgent := k.mustList(a) || k.nextCreate(a) != nil
		if a.working == nil && (urgent || k.mayList(a)) {
			a.working = make(chan struct{})
			k.tasks.Go(func() { k.work(a) })
		}
		k.startWatch(a)
		if urgent && k.opts.On {
			busy = append(busy, a.working)
		}
	}
	return busy
}

// publish chooses the checks anew. The caller holds the lock.
func (k *Keeper) publish() {
	t := &Table{order: k.opts.Clients, shelves: map[*route53.Client]shelf{}}
	used, unused := map[string]bool{}, map[string]bool{}
	for _, a := range k.accounts {
		k.choose(a)
		t.shelves[a.client] = a.shelf()
		for id := range a.ours {
			if _, isUnused := a.unusedSince[id]; isUnused {
				unused[id] = true
			} else {
				used[id] = true
			}
		}
	}
	k.opts.Metrics.HealthChecks.WithLabelValues("used").Set(float64(len(used)))
	k.opts.Metrics.HealthChecks.WithLabelValues("unused").Set(float64(len(unused)))
	if old := k.table.Load(); old == nil || !reflect.DeepEqual(old.shelves, t.shelves) {
		k.table.Store(t)
	}
}
