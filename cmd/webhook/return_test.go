package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUndoOfASidecarsDeleteMakesTheCheckAgain(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	blue, _ := a.serve("blue", "--cluster-weight=90", "--cluster-health-check=https://lb.example.net/healthz")
	a.settle(blue, want("app")...)
	a.settle(blue)
	first := a.HealthChecks()[0]
	a.RemoveHealthCheck(first.ID) // as its sweep would
	a.run(exitOK, undoAll)
	require.Equal(t, first.Config, a.HealthChecks()[0].Config)
	require.Equal(t, a.HealthChecks()[0].ID, a.list("").Records[0].HealthCheck)
}

func TestAReleasedMemberGetsItsWeightBackThoughNoneArrives(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.member("app", "green", 10)
	blue, _ := a.serve("blue", "--delete-grace=1h")
	a.settle(blue, ep("app", "A", "192.0.2.1", "id=blue", "webhook/aws-weight=90"))
	a.settle(blue)
	require.Zero(t, a.weightOf("app", "blue"))
	a.settle(blue, ep("app", "A", "192.0.2.1", "id=blue"))
	require.EqualValues(t, 90, a.weightOf("app", "blue"))
}
