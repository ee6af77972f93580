package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// sharing is what an idle cluster has in common with others.
type sharing struct {
	// sets is the size of the zone. What the shared names leave of it is ours.
	sets int
	// held is the number of wanted names that others hold.
	held int
	// weighted is the number of names at which each of so many clusters has a member.
	weighted, clusters int
	// nested puts each name below its service's. Claims then lie all over the zone, and not in a few runs.
	nested bool
}

func (sh sharing) hosts(hosts []host) []host {
	for i := range hosts {
		if label, rest, _ := strings.Cut(hosts[i].name, "."); sh.nested {
			service, id, _ := strings.Cut(label, "-")
			hosts[i].name = id + "." + service + "." + rest
		}
	}
	return hosts
}

// someHosts returns the first n of an owner's names.
func someHosts(owner string, n int) []host { return hostsFilling(owner, domain, 4*n)[:n] }

// membersOf returns a cluster's weighted members of the names, as the in-tree provider stores them.
func membersOf(cluster string, hosts []host, weight int64) []sim.RecordSet {
	sets := setsOf(cluster, hosts)
	for i := range sets {
		sets[i].SetIdentifier, sets[i].Weight = aws.String(cluster), aws.Int64(weight)
	}
	return sets
}

// store fills the zone, and returns what our cluster wants.
func (sh sharing) store(w *world) (wanted []*endpoint.Endpoint) {
	var sets []sim.RecordSet
	held, weighted := sh.hosts(someHosts("green", sh.held)), sh.hosts(someHosts("all", sh.weighted))
	sets = append(setsOf("green", held), membersOf(owner, weighted, 10)...)
	for i := 1; i < sh.clusters; i++ {
		sets = append(sets, membersOf(fmt.Sprint("cluster-", i), weighted, 10)...)
	}
	ours := sh.hosts(hostsFilling(owner, domain, sh.sets-len(sets)))
	w.Put(w.zone, append(sets, setsOf(owner, ours)...)...)
	for _, ep := range endpointsOf(weighted) {
		wanted = append(wanted, ep.WithSetIdentifier(owner).WithProviderSpecific("aws/weight", "10"))
	}
	return slices.Concat(wanted, endpointsOf(held), endpointsOf(ours))
}

// idle counts the requests of so many intervals in which nothing changes, after the first three. Calls take time, and are limited.
func (sh sharing) idle(t *testing.T, s side, syncs int) int {
	return simulate(t, limited, func(w *world) int {
		w.Latency(latency)
		c := w.start(s, owner, sh.store(w))
		if s == inTree { // which keeps nothing, so that one sync stands for all
			require.NoError(w.t, c.sync())
			require.Empty(w.t, w.Batches(), "the zone is not what the controller wants")
			return syncs * w.requests()
		}
		c.side = withSidecar // it must learn what is wanted
		c.holdBack()
		for range 3 {
			c.tick()
		}
		require.Empty(w.t, w.Batches(), "the zone is not what the controller wants")
		w.Reset()
		c.side = s
		for range syncs {
			c.tick()
		}
		require.Zero(w.t, c.failures)
		require.Empty(w.t, w.Batches())
		return w.requests()
	})
}

var (
	besideSiblings = sharing{weighted: 400, clusters: 10}
	besideHolders  = sharing{sets: largeZone, held: 200}
)

func sharingRows() []stressRow {
	row := func(name, work string, sh sharing, s side, syncs int, target float64) stressRow {
		r := stressRow{name: name, work: work, long: true, measure: func(t *testing.T) measured {
			in, ours := sh.idle(t, inTree, syncs), sh.idle(t, s, syncs)
			return measured{requests(in), requests(ours), ratio(ours, in), within(ours, in, target)}
		}}
		if target > 0 {
			r.target = atMost(target)
		}
		return r
	}
	return []stressRow{
		row("weighted/sync", "Idle sync, 10 clusters on 400 weighted names", besideSiblings, withSidecar, 1, weightedTarget),
		row("weighted/hour", "An hour of them, rescans included", besideSiblings, unplanned, 60, idleHourTarget),
		row("weighted/more", "The same hour with 100 clusters", sharing{weighted: 400, clusters: 100}, unplanned, 60, idleHourTarget),
		row("held/hour", "Idle hour, 10,000 sets, 200 wanted names owned by others", besideHolders, withSidecar, 60, heldTarget),
		row("held/more", "The same with 100,000 sets and 2,000 names", sharing{sets: 10 * largeZone, held: 2_000}, unplanned, 60, heldTarget),
		row("held/nested", "The 200 in 10,000 sets, with nested names, whose claims lie all over the zone", sharing{sets: largeZone, held: 200, nested: true}, unplanned, 60, 0),
	}
}

func TestRequestsBesideWeightedSiblings(t *testing.T) {
	t.Parallel()
	require.Equal(t, 1, besideSiblings.idle(t, unplanned, 1))
}

func TestSoakRequestsBesideHeldNames(t *testing.T) {
	t.Parallel()
	requireWithin(t, besideHolders.idle(t, unplanned, 60), besideHolders.idle(t, inTree, 60), heldTarget)
}
