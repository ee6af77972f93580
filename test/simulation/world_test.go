package simulation

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// unwatched serves every sidecar, since no run reads the metrics.
var unwatched = metrics.New()

// world is one run.
type world struct {
	*sim.Sim
	schedule
	t     *testing.T
	began time.Time
	tasks sync.WaitGroup
	// waiting counts the requests that await their turn.
	waiting atomic.Int64
	// dir holds the journals, if a cluster has one.
	dir string

	mu        sync.Mutex // guards what follows
	members   map[string]*cluster
	processes map[string]*process
	requests  map[string]int64
	faults    faultSource // nil once they have stopped
	evidence
	result
}

// result is what a run found.
type result struct {
	counts     counts
	violations []violation
	lines      []line
}

// line is a line of the transcript, which is formatted only if it is shown.
type line struct {
	at     time.Duration
	format string
	args   []any
}

// say adds to the transcript. The caller holds the lock.
func (w *world) say(format string, args ...any) {
	w.lines = append(w.lines, line{time.Since(w.began), format, args})
}

func (w *world) clock(t time.Time) string { return fmt.Sprintf("%.2f", t.Sub(w.began).Seconds()) }

var noise = regexp.MustCompile(`heritage=external-dns,|external-dns/(resource=[^,"]*,?)?|\.example\.com\.?|\.us-east-1\.elb\S* zone=\S* \S*|\b300 `)

func (r result) transcript() string {
	var out strings.Builder
	for _, l := range r.lines {
		text := noise.ReplaceAllString(fmt.Sprintf(l.format, l.args...), "")
		fmt.Fprintf(&out, "%9.2f  %s\n", l.at.Seconds(), strings.ReplaceAll(text, "\n", "\n           "))
	}
	return out.String()
}

// run plays a schedule, lets it settle, and returns what the checker found.
func run(t *testing.T, s schedule) result {
	return inWorld(t, s, func(w *world) {
		w.play()
		w.settle()
		w.approveLast()
		w.undoAnIncident()
		w.checkJournals()
	})
}

// inWorld sets up the zones and clusters of a schedule, with the checker watching.
func inWorld(t *testing.T, s schedule, body func(*world)) result {
	w := &world{schedule: s, members: map[string]*cluster{}, processes: map[string]*process{}, requests: map[string]int64{}, evidence: newEvidence()}
	synctest.Test(t, func(t *testing.T) {
		w.Sim, w.t, w.began = sim.New(sim.Options{Readings: s.readings, MaxErrors: s.maxErrors}), t, time.Now()
		for _, c := range s.clusters {
			w.members[c.name] = &cluster{spec: c, wishes: map[string]wish{}, due: make(chan struct{}, 1), outages: map[string]time.Time{}, duties: newDuties(), apiServer: newAPIServer()}
		}
		if slices.ContainsFunc(s.clusters, func(c spec) bool { return c.journal }) {
			w.dir = t.TempDir()
		}
		w.AddHealthCheck(healthCheck)
		w.addZones()
		w.setFaults(w.drawFault)
		w.Intercept(w.intercept)
		w.OnBatch(w.checkBatch)
		w.OnBatch(w.checkRemade)
		defer func() {
			for _, p := range w.processes {
				w.stop(p)
			}
			w.tasks.Wait()
		}()
		body(w)
	})
	w.counts.runs++
	return w.result
}

func (w *world) addZones() {
	zones := append([]string{public}, w.zones...)
	for _, zone := range zones {
		options := []sim.ZoneOption{sim.ID(zone)}
		if zone == private {
			options = append(options, sim.Private())
		}
		w.AddZone(apexOf(zone), options...)
	}
	for _, l := range w.legacy {
		l.onlyZone = ""
		for _, zone := range w.zonesOf(l.wish) {
			w.addLegacy(zone, l)
		}
	}
	for _, zone := range zones {
		w.history[zone] = []*state{stateOf(zone, w.Snapshot(zone), w.namings()...)}
	}
}

// addLegacy writes what Route 53 accepts of a record and its claims.
func (w *world) addLegacy(zone string, l legacy) {
	create := func(zone string, s sim.RecordSet) {
		if w.Apply("legacy", zone, sim.Create(s)) == nil {
			w.say("%s holds %s", zone, sim.Format(s))
		}
	}
	for _, s := range l.sets(spec{}) {
		if !l.orphan {
			create(zone, s)
		}
		for _, claim := range l.claims(s) {
			c := sim.Set(w.namings()[l.dialect%len(w.namings())].claimName(l.name, claim[0]), "TXT", 300,
				`"heritage=external-dns,external-dns/owner=`+claim[1]+`,external-dns/resource=`+l.resource()+`"`)
			c.SetIdentifier, c.Weight, c.Region, c.Failover, c.HealthCheckId = s.SetIdentifier, s.Weight, s.Region, s.Failover, s.HealthCheckId
			if zone == child && !inZone(*c.Name, childDomain) {
				create(public, c)
			} else {
				create(zone, c)
			}
		}
	}
}

// play carries out the steps. Each cluster and command has a goroutine of its own, so their requests interleave.
func (w *world) play() {
	var controllers sync.WaitGroup
	for _, c := range w.members {
		controllers.Go(func() {
			for range c.due {
				w.sync(c)
			}
		})
	}
	for _, s := range w.steps {
		if time.Sleep(time.Until(w.began.Add(s.at))); s.do == doCommand {
			controllers.Go(func() { w.operate(s.cluster, s.command) })
		} else {
			w.do(s)
		}
	}
	for _, c := range w.members {
		close(c.due)
	}
	controllers.Wait()
}

func (w *world) do(s step) {
	if s.zone != "" {
		w.editByHand(s)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.members[s.cluster]
	switch s.do {
	case doWish:
		w.say("%s wants %s%s", c.name, s.wish, s.fate)
		if c.objects[s.wish.name].fate != deleted { // its object may end the hold
			maps.DeleteFunc(c.promises, func(at place, _ *promise) bool { return at.key.name == s.wish.name })
		}
		c.apply(s)
		if c.wishes[s.wish.name] = s.wish; s.wish.kind == "" {
			delete(c.wishes, s.wish.name)
		}
	case doSync:
		select {
		case c.due <- struct{}{}:
		default: // one is waiting already
		}
	case doOutage:
		w.say("%s %s to %s for %s", c.name, s.do, s.outage.zone, s.outage.length)
		c.outages[s.outage.zone] = time.Now().Add(s.outage.length)
	case doApproveAll, doApproveOne:
		w.approveByCommand(c, s.do == doApproveAll)
	case doApproveByFlag:
		w.approveByFlag(c)
	case doRebuild:
		w.say("%s %s", c.name, s.do)
		if c.kubernetes {
			c.builds, c.wantedSinceBuilt, c.shifts = c.builds+1, map[key]bool{}, nil
			clear(c.promises)
		}
		w.kill(c.running)
	case doRename:
		c.dialect = (c.dialect + 1) % len(w.namings())
		w.say("%s takes the naming %v", c.name, w.namingOf(c.spec).flags())
		w.kill(c.running)
	case doUpgrade:
		w.say("%s is upgraded", c.name)
		c.inTree, c.modern = false, c.modern || !c.inTree
		fallthrough
	default:
		w.kill(c.running)
	}
}

// editByHand makes one batch, as a person in the console would. Route 53 may reject it.
func (w *world) editByHand(s step) {
	z := stateOf(s.zone, w.Snapshot(s.zone), w.namings()...)
	var deletes, writes []types.Change
	for _, set := range w.Sets(s.zone) {
		k := keyOf(set)
		_, isRecord := z.records[k]
		if isRecord && k.name == s.wish.name && slices.Contains([]action{handDropRecords, handDropBoth}, s.do) ||
			!isRecord && z.claims[k] != nil && z.mayName(k.name, s.wish.name) && slices.Contains([]action{handDropClaims, handDropBoth, handReplace}, s.do) {
			deletes = append(deletes, sim.Delete(set))
		}
	}
	if s.do == handWrite || s.do == handReplace {
		for _, set := range s.wish.sets(spec{}) {
			writes = append(writes, sim.Upsert(set))
		}
	}
	actor := byHand
	if s.do == handRemake {
		actor = byRemaker
		for _, set := range s.wish.sets(spec{}) {
			writes = append(writes, sim.Create(set))
		}
	}
	if changes := append(deletes, writes...); len(changes) > 0 {
		_ = w.Apply(actor, s.zone, changes...) // the checker sees the outcome
	}
}
