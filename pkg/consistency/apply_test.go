package consistency_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	app = "app.example.com"
	ip1 = "192.0.2.1"
	ip2 = "192.0.2.2"
	ip3 = "192.0.2.3"
)

// fixture is a store that has read a zone in which app is 192.0.2.1.
type fixture struct {
	*sim.Sim
	t     *testing.T
	zone  string
	store *consistency.Store
}

func withStore(t *testing.T, readings sim.Readings, test func(*fixture), flags ...string) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{Sim: sim.New(sim.Options{Readings: readings}), t: t}
		f.zone = f.AddZone("example.com")
		f.Put(f.zone, sim.Set(app, "A", 300, ip1))
		cfg, err := config.ParseServe(append(flags, "--txt-owner-id=b")...)
		require.NoError(t, err)
		s, err := sidecar.New(t.Context(), cfg, sidecar.World{
			Connect: func(context.Context, route53.Identity) (route53.API, error) { return f.Client("b"), nil },
		})
		require.NoError(t, err)
		f.store = s.Store
		defer f.store.Close()
		require.NoError(t, f.store.Sync(t.Context()))
		test(f)
	})
}

// script is a planner.
type script func(plan.View, plan.Request) plan.Plan

func (s script) Decide(v plan.View, q plan.Request, _ time.Time) plan.Plan { return s(v, q) }

func (f *fixture) request(name string) plan.Request {
	return plan.Request{Zone: f.zone, Name: name, Keys: []record.Key{{Name: name, Type: record.A}}}
}

// apply runs one request, and returns its outcomes.
func (f *fixture) apply(decide script) (outcomes []string) {
	var mu sync.Mutex
	job, err := f.store.Execute(consistency.Order{Planner: decide, Requests: []plan.Request{f.request(app)}, Report: func(r consistency.Result) {
		mu.Lock()
		defer mu.Unlock()
		for _, o := range r.Outcomes {
			outcomes = append(outcomes, string(o.Action)+" "+string(o.Cause)+o.From)
		}
	}, End: func(bool) {}})
	require.NoError(f.t, err)
	<-job.Done
	return outcomes
}

// write plans to give app a value. Its outcome shows the value that the plan was made from.
func write(v plan.View, value string) plan.Plan {
	s, tx := v.At(app)[0], transaction.New(v)
	outcome := plan.Outcome{Key: s.Key, Action: plan.Update, From: s.Values[0]}
	s.Values = []string{value}
	tx.Write(s)
	return plan.Plan{Changes: tx.Changes(), Outcomes: []plan.Outcome{outcome}}
}

func writeOrElse(first, lean string) script {
	return func(v plan.View, q plan.Request) plan.Plan {
		if q.Lean {
			return write(v, lean)
		}
		return write(v, first)
	}
}

func (f *fixture) value() string {
	s, _ := f.Get(f.zone, app, "A", "")
	return sim.Values(s)[0]
}

func TestALeanPlan(t *testing.T) {
	withUnknownCheck := func(p plan.Plan) plan.Plan {
		p.Changes[1].Set.ID, p.Changes[1].Set.Routing, p.Changes[1].Set.HealthCheck = "x", &record.Routing{Policy: record.Weighted}, "unknown"
		return p
	}
	t.Run("follows a plan that is rejected on a true view", func(t *testing.T) {
		withStore(t, sim.Readings{}, func(f *fixture) {
			require.Equal(f.t, []string{"update " + ip1}, f.apply(func(v plan.View, q plan.Request) plan.Plan {
				if q.Lean {
					return write(v, ip3)
				}
				return withUnknownCheck(write(v, ip2))
			}))
			require.Equal(f.t, ip3, f.value())
			require.Len(f.t, f.Batches(), 2)
		})
	})
	t.Run("does not follow one that is rejected for a stale view", func(t *testing.T) {
		withStore(t, sim.Readings{}, func(f *fixture) {
			f.Put(f.zone, sim.Set(app, "A", 300, "192.0.2.9"))
			require.Equal(f.t, []string{"update 192.0.2.9"}, f.apply(writeOrElse(ip2, ip3)))
			require.Equal(f.t, ip2, f.value())
		})
	})
	t.Run("nor while reads stay stale", func(t *testing.T) {
		withStore(t, sim.Readings{}, func(f *fixture) {
			f.Freeze(f.zone)
			f.Put(f.zone, sim.Set(app, "A", 300, "192.0.2.9"))
			require.Equal(f.t, []string{"refuse rejected"}, f.apply(writeOrElse(ip2, ip3)))
			for _, batch := range f.Batches() {
				require.NotContains(f.t, batch.String(), ip3)
			}
		})
	})
	t.Run("is not sent if it is the same", func(t *testing.T) {
		withStore(t, sim.Readings{}, func(f *fixture) {
			require.Equal(f.t, []string{"refuse rejected"}, f.apply(func(v plan.View, _ plan.Request) plan.Plan {
				return withUnknownCheck(write(v, ip2))
			}))
			require.Len(f.t, f.Batches(), 1)
		})
	})
}

func TestTheNextRequest(t *testing.T) {
	twoSteps := func(v plan.View, q plan.Request) plan.Plan {
		if q.Revision == "second" {
			return write(v, ip3)
		}
		p := write(v, ip2)
		q.Revision = "second"
		p.Next = []plan.Request{q}
		return p
	}
	t.Run("sees the first batch, though reads lag", func(t *testing.T) {
		withStore(t, sim.Readings{}, func(f *fixture) {
			f.Freeze(f.zone)
			require.Equal(f.t, []string{"update " + ip1, "update " + ip2}, f.apply(twoSteps))
			require.Equal(f.t, ip3, f.value())
		})
	})
	t.Run("does not follow a failure", func(t *testing.T) {
		withStore(t, sim.Readings{}, func(f *fixture) {
			f.HoldWrites(1)
			require.Equal(f.t, []string{"refuse write_failed"}, f.apply(twoSteps))
			require.Equal(f.t, ip1, f.value())
		})
	})
	t.Run("sees it in a dry run too, which changes no view", func(t *testing.T) {
		withStore(t, sim.Readings{}, func(f *fixture) {
			require.Equal(f.t, []string{"update " + ip1, "update " + ip2}, f.apply(twoSteps))
			require.Empty(f.t, f.Batches())
			f.store.Read(func(snap consistency.Snapshot) { require.Equal(f.t, []string{ip1}, snap.Zones[0].At(app)[0].Values) })
		}, "--dry-run")
	})
	t.Run("ends", func(t *testing.T) {
		withStore(t, sim.Readings{}, func(f *fixture) {
			forEver := func(_ plan.View, q plan.Request) plan.Plan { return plan.Plan{Next: []plan.Request{q}} }
			require.Equal(f.t, []string{"refuse write_failed"}, f.apply(forEver))
		})
	})
}

// Route 53 may skip a guard, so one that lands says nothing of its record.
func TestAGuardDoesNotHideAnEdit(t *testing.T) {
	withStore(t, sim.Readings{IdenticalPairUnchecked: true}, func(f *fixture) {
		f.RivalWrite("person", f.zone, sim.Delete(sim.Set(app, "A", 300, ip1)))
		f.apply(func(v plan.View, _ plan.Request) plan.Plan {
			tx := transaction.New(v)
			tx.Guard(record.Key{Name: app, Type: record.A})
			tx.Write(record.Set{Key: record.Key{Name: "a-" + app, Type: record.TXT}, TTL: 300, Values: []string{`"x"`}})
			return plan.Plan{Changes: tx.Changes()}
		})
		require.Len(f.t, f.Commits(), 2)
		f.store.Read(func(snap consistency.Snapshot) {
			require.Empty(f.t, snap.Zones[0].At(app))
			require.Empty(f.t, snap.Zones[0].Unconfirmed())
		})
	})
}

func TestAPanicWhileDecidingFailsThatNameOnly(t *testing.T) {
	withStore(t, sim.Readings{}, func(f *fixture) {
		broken := record.Key{Name: "broken.example.com", Type: record.A}
		causes := map[string]plan.Cause{}
		decide := func(v plan.View, q plan.Request) plan.Plan {
			if q.Name == broken.Name {
				panic("a bug")
			}
			return write(v, ip2)
		}
		job, err := f.store.Execute(consistency.Order{
			Planner: script(decide), Requests: []plan.Request{f.request(broken.Name), f.request(app)},
			Report: func(r consistency.Result) { causes[r.Outcomes[0].Name] = r.Outcomes[0].Cause }, End: func(bool) {},
		})
		require.NoError(f.t, err)
		<-job.Done
		require.Equal(f.t, map[string]plan.Cause{broken.Name: plan.CauseInternal, app: ""}, causes)
		require.Equal(f.t, ip2, f.value())
	})
}

func TestOnlyANewForeignOwnerIsASurprise(t *testing.T) {
	for looks, want := range map[string]bool{"a": false, "a;a": false, "a;": false, ";a": true, "a;c": true} {
		var s consistency.Surprise
		for owners := range strings.SplitSeq(looks, ";") {
			s.Look(strings.Fields(owners))
		}
		require.Equal(t, want, s.Happened, looks)
	}
}
