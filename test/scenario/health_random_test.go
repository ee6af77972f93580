package scenario_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

var checkSeeds = flag.Uint64("check-seeds", 6, "the number of random histories of health checks")

// Two replicas of a cluster, whose settings and objects change and need not agree, are killed and meet faults.
func TestSoakNoHistoryLeaksACheckOrDeletesOneInUse(t *testing.T) {
	for seed := range *checkSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) { randomChecks(t, w, rand.New(rand.NewPCG(seed, 14))) })
		})
	}
}

func randomChecks(t *testing.T, w *world, random *rand.Rand) {
	w.allChecksPass()
	host := func() string { return fmt.Sprintf("lb%d.example.net", random.IntN(4)) }
	clusterHost, hosts := host(), map[string]string{}
	start := func() *cluster {
		return w.sidecarWith(readable(), "b", weighted, "--health-check-annotation-limit=12", "--zone-rescan-interval=3m", "--cluster-health-check=http://"+clusterHost)
	}
	wanted := func() (all []*endpoint.Endpoint) {
		for _, name := range []string{"n0", "n1", "n2"} {
			if h, ok := hosts[name]; ok && h != "" {
				all = append(all, checked(name, "http://"+h))
			} else if ok {
				all = append(all, checked(name, ""))
			}
		}
		return all
	}
	replicas := []*cluster{start(), start()}
	for range 60 {
		switch name, i := fmt.Sprint("n", random.IntN(3)), random.IntN(2); random.IntN(16) {
		case 0:
			hosts[name] = host()
		case 1:
			hosts[name] = ""
		case 2:
			delete(hosts, name)
		case 3:
			clusterHost = host()
			fallthrough
		case 4:
			replicas[i].Close()
			replicas[i] = start()
		case 5, 6:
			op := []sim.Op{sim.OpCreateCheck, sim.OpDeleteCheck, sim.OpListChecks, sim.OpChange, sim.OpListSets}[random.IntN(5)]
			fault := []sim.Fault{{LoseReply: true}, {Err: sim.ErrUnavailable}, {Delay: 12 * time.Second}, {ReplyDelay: 12 * time.Second}}[random.IntN(4)]
			w.Inject(sim.Match{Op: op, Times: 1 + random.IntN(6)}, fault)
		}
		time.Sleep(time.Minute)
		for _, i := range random.Perm(2) {
			_, _ = replicas[i].try(wanted()...)
		}
	}

	w.ClearFaults()
	w.allChecksPass()
	for _, replica := range replicas {
		replica.Close()
	}
	last := start()
	last.keepSyncing(15, wanted()...)
	used := []string{}
	for name, h := range hosts {
		if h == "" {
			h = clusterHost
		}
		require.Equal(t, h, w.checkOf(w.zone, name, "b"))
		used = append(used, h)
	}
	slices.Sort(used)
	require.Equal(t, slices.Compact(used), w.checkHosts())
	require.Empty(t, last.problems())
	w.deletedNoCheckInUse()
}
