package scenario_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// weights demands those of the A records at app, by set identifier.
func (w *world) weights(t *testing.T, want map[string]int64) {
	t.Helper()
	got := map[string]int64{}
	for _, s := range w.Sets(w.zone) {
		if s.Type == "A" && *s.Name == full("app")+"." {
			got[*s.SetIdentifier] = *s.Weight
		}
	}
	require.Equal(t, want, got)
}

// canary has blue serve app at weight 90, with a grace of an hour, and returns green too, which has yet to want it.
func (w *world) canary() (blue, green *cluster) {
	blue, green = w.sidecar("blue", "--cluster-weight=90", "--delete-grace=1h"), w.sidecar("green", "--cluster-weight=10", "--delete-grace=1h")
	blue.settle(ep("app", "A", ip1))
	return blue, green
}

func TestAReleasedMemberLeavesTheTrafficToALiveSibling(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		blue, green := w.canary()
		green.settle(ep("app", "A", ip2))
		blue.rescan()
		blue.sync()
		w.weights(t, map[string]int64{"blue": 0, "green": 10})

		blue.restart()
		blue.settle(ep("app", "A", ip1))
		w.weights(t, map[string]int64{"blue": 90, "green": 10})

		blue.sync()
		w.Reset()
		blue.sync()
		w.wrote()
		time.Sleep(time.Hour + time.Second)
		blue.settle()
		w.weights(t, map[string]int64{"green": 10})
	})
}

func TestAReleasedMemberFollowsItsSiblings(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		blue, green := w.canary()
		blue.sync()
		w.weights(t, map[string]int64{"blue": 90})

		green.settle(ep("app", "A", ip2))
		blue.rescan()
		blue.sync()
		w.weights(t, map[string]int64{"blue": 0, "green": 10})

		green.settle(ep("app", "A", ip2, "id=green", "webhook/aws-weight=0"))
		blue.restart()
		blue.sync()
		w.weights(t, map[string]int64{"blue": 90, "green": 0})
	})
}

func TestTheLastMemberToBeReleasedKeepsItsWeight(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		blue, green := w.canary()
		green.settle(ep("app", "A", ip2))
		for range 3 {
			for _, c := range []*cluster{green, blue} {
				c.rescan()
				c.sync()
			}
			w.weights(t, map[string]int64{"blue": 90, "green": 0})
		}
	})
}

func TestMembersThatAreReleasedTogetherKeepTheirWeights(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		a := w.sidecar("a", "--delete-grace=1h")
		a.settle(ep("app", "A", ip1, "id=x", "webhook/aws-weight=9"), ep("app", "A", ip2, "id=y", "webhook/aws-weight=1"))
		a.sync()
		a.sync()
		w.weights(t, map[string]int64{"x": 9, "y": 1})
	})
}

func TestAReleasedMemberThatIsTakenOverGetsItsNewWeight(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		blue, green := w.canary()
		green.settle(ep("app", "A", ip2))
		blue.rescan()
		blue.sync()
		w.sidecar("red").settle(ep("app", "A", ip1, "id=blue", "webhook/aws-weight=90"))
		w.weights(t, map[string]int64{"blue": 90, "green": 10})
	})
}

func TestAReleasedMemberWhoseCheckWasDeletedLeavesToo(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddHealthCheck("deleted")
		blue, green := w.canary()
		green.settle(ep("app", "A", ip2))
		blue.rescan()
		blue.settle(ep("app", "A", ip1, "webhook/aws-health-check-id=deleted"))
		w.RemoveHealthCheck("deleted")
		blue.sync()
		w.weights(t, map[string]int64{"blue": 0, "green": 10})
		time.Sleep(time.Hour + time.Second)
		blue.settle()
		w.weights(t, map[string]int64{"green": 10})
	})
}

func TestFollowingItsSiblingsIsNoFight(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		blue, green := w.canary()
		blue.sync()
		for _, weights := range [][2]int64{{0, 10}, {90, 0}, {0, 10}, {90, 0}} {
			green.settle(ep("app", "A", ip2, "id=green", fmt.Sprint("webhook/aws-weight=", weights[1])))
			blue.rescan()
			blue.sync()
			w.weights(t, map[string]int64{"blue": weights[0], "green": weights[1]})
		}
	})
}
