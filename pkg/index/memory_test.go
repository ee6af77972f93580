package index_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

func TestWhatTheMemoryConcludesFromItsLooks(t *testing.T) {
	ours := []record.Set{app, claim("b")}
	for name, c := range map[string]struct {
		looks         [][]record.Set
		wasOurs, twin bool
	}{
		"never claimed":           {looks: [][]record.Set{{app}}},
		"the claim vanished":      {looks: [][]record.Set{ours, {app}}, wasOurs: true},
		"and the record changed":  {looks: [][]record.Set{ours, {edited}, {app}}},
		"someone else claimed it": {looks: [][]record.Set{ours, {app, claim("a")}, {app}}},
		"edited under one claim":  {looks: [][]record.Set{{edited, claim("b")}, ours}},
		"a claim that we did not write": {
			looks: [][]record.Set{ours, {app, claim("b,external-dns/resource=x")}}, wasOurs: true, twin: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := index.NewMemory(rand.Float64)
			for _, sets := range c.looks {
				snap := consistency.Snapshot{Zones: []consistency.Zone{zone("Z", "example.com", sets...)}}
				m.See(rules(), index.New(rules(), snap).At(app.Name)[0])
				m.FinishLook(snap)
			}
			require.Equal(t, c.wasOurs, m.WasOurs("Z", app))
			require.Equal(t, c.twin, len(m.Twins()) > 0)
			m.Forget("Z", app.Key)
			require.False(t, m.WasOurs("Z", app))
		})
	}
}

func TestATakeOverIsRememberedUntilItsSettingGoes(t *testing.T) {
	m := index.NewMemory(rand.Float64)
	m.NoteWrite(consistency.Result{Zone: record.Zone{ID: "Z"}}, ownership.Outcome{Key: app.Key, Action: ownership.TakeOver, From: "a"})
	require.False(t, m.ForgetTakeOvers(func(_, holder string) bool { return holder == "c" }))
	require.Equal(t, "a", m.TookFrom("Z", app.Key))
	require.True(t, m.ForgetTakeOvers(func(_, holder string) bool { return holder == "a" }))
	require.Empty(t, m.TookFrom("Z", app.Key))
}
