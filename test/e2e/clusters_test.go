//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var retireInStatus = regexp.MustCompile(`retire --from=\S+ --take-down`)

func TestTwoClustersWithOneOwnerIDDeleteOnlyTheirOwn(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		east, west := w.prepare(0, s), w.prepare(1, s)
		e1, w1 := east.ingress(ingress{name: "e1"}), west.ingress(ingress{name: "w1"})
		east.ingress(ingress{name: "e2"})
		west.ingress(ingress{name: "w2"})
		seesTheOtherSoon := "zoneRescanInterval: 1s"
		if s.official {
			seesTheOtherSoon = "provider: {webhook: {args: [--zone-rescan-interval=1s]}}"
		}
		for _, in := range []*installation{east, west} {
			in.ingress(ingress{name: "both"})
			in.upgrade(seesTheOtherSoon)
		}
		all := atIP1("e1", "e2", "w1", "w2", "both")
		w.comesToAnswer(w.zone, all...)
		east.reports("w1.example.com", "never wanted", s.spells("--cluster-id", "clusterId"))
		west.reports("e1.example.com", "never wanted", s.spells("--cluster-id", "clusterId"))
		east.sync(2)
		w.Reset()
		east.sync(3)
		require.Empty(t, w.Batches(), "neither deletes, and they take no turns at the name that both want")
		w.keptAnswering(all...)

		east.stop()
		west.stop()
		east.delete(e1)
		west.delete(w1)
		for _, in := range []*installation{east, west} {
			require.NoError(t, in.startSidecar())
			in.restartController()
		}
		w.comesToAnswer(w.zone, atIP1("e2", "w2", "both")...)

		// West is shut down for good.
		west.stop()
		command := retireInStatus.FindString(east.reports("w2.example.com", "never wanted"))
		require.NotEmpty(t, command)
		east.exec(0, append(strings.Fields(command), "w2.example.com", "--yes")...)
		w.comesToAnswer(w.zone, atIP1("e2", "both")...)
		east.hasNoProblem()
	})
}

func TestARebuiltClusterTakesOverItsNames(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		const newELB = "lb-2.us-east-1.elb.amazonaws.com"
		old := w.install(s)
		old.ingress(ingress{name: "app", address: elb})
		old.ingress(ingress{name: "same"})
		w.comesToAnswer(w.zone, "app A alias "+elb, "app AAAA alias "+elb, "same A "+ip1)
		old.stop()

		rebuilt := w.prepare(1, s)
		app, same := rebuilt.ingress(ingress{name: "app", address: newELB}), rebuilt.ingress(ingress{name: "same"})
		rebuilt.upgrade()
		w.comesToAnswer(w.zone, "app A alias "+newELB, "app AAAA alias "+newELB, "same A "+ip1)
		rebuilt.hasNoProblem()
		rebuilt.delete(app, same)
		w.reaches()
		rebuilt.hasNoProblem()
	})
}
