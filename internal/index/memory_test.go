package index_test

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// claimFor is a claim of ours with a record's digest.
func claimFor(s record.Set, revision, flags string) record.Set {
	return claimSet("b,external-dns/revision=" + revision + "." + s.Digest() + flags)
}

func look(m *index.Memory, sets ...record.Set) index.Copy {
	snap := consistency.Snapshot{Zones: []consistency.Zone{zone("Z", "example.com", sets...)}}
	c := index.New(rules(), snap).At(app.Name)[0]
	m.See(rules(), c)
	m.FinishLook(snap)
	return c
}

func TestWhatTheMemoryConcludesFromItsLooks(t *testing.T) {
	old, ours := []record.Set{app, claimSet("b")}, []record.Set{app, claimFor(app, "00000000", "")}
	for name, c := range map[string]struct {
		looks                     [][]record.Set
		wasOurs, seemedOurs, twin bool
	}{
		"never claimed":                   {looks: [][]record.Set{{app}}},
		"the claim vanished":              {looks: [][]record.Set{ours, {app}}, wasOurs: true, seemedOurs: true},
		"a claim with no digest vanished": {looks: [][]record.Set{old, {app}}, seemedOurs: true},
		"a tentative claim vanished":      {looks: [][]record.Set{{app, claimFor(app, "00000000", "T")}, {app}}},
		"and the record changed":          {looks: [][]record.Set{ours, {edited}, {app}}},
		"someone else claimed it":         {looks: [][]record.Set{ours, {app, claimSet("a")}, {app}}},
		"edited under one claim":          {looks: [][]record.Set{{edited, claimSet("b")}, old}},
		"under another record's digest":   {looks: [][]record.Set{{app, claimFor(edited, "00000000", "")}, {app}}},
		"a torn read, then a true one":    {looks: [][]record.Set{{edited, ours[1]}, ours}, wasOurs: true, seemedOurs: true},
		"a claim that we did not write": {
			looks: [][]record.Set{old, {app, claimSet("b,external-dns/resource=x")}}, seemedOurs: true, twin: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := index.NewMemory(rand.Float64)
			for _, sets := range c.looks {
				look(m, sets...)
			}
			require.Equal(t, []bool{c.wasOurs, c.seemedOurs, c.twin}, []bool{m.WasOurs("Z", app), m.SeemedOurs("Z", app), len(m.Twins()) > 0})
			require.False(t, m.WasOurs("OTHER", app))
			m.Forget("Z", app.Key)
			require.False(t, m.WasOurs("Z", app) || m.SeemedOurs("Z", app))
		})
	}
}

func TestATentativeClaimIsConfirmableFiveMinutesAfterItsFirstSighting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, start := index.NewMemory(rand.Float64), time.Now()
		due := func(claim record.Set) time.Duration {
			defer time.Sleep(time.Minute)
			if at, ok := m.Confirmable(look(m, app, claim)); ok {
				return at.Sub(start)
			}
			return 0
		}
		require.Equal(t, 5*time.Minute, due(claimFor(app, "00000000", "T")))
		require.Equal(t, 5*time.Minute, due(claimFor(app, "00000000", "T")))
		require.Equal(t, 7*time.Minute, due(claimFor(app, "11111111", "T")), "another revision starts again")
		require.Zero(t, due(claimFor(app, "11111111", "")), "firm")
		require.Zero(t, due(claimFor(edited, "11111111", "T")), "void")
		require.Zero(t, due(claimSet("a,external-dns/revision=11111111."+app.Digest()+"T")), "another's")
	})
}

func TestATakeOverIsRememberedUntilItsSettingGoes(t *testing.T) {
	m := index.NewMemory(rand.Float64)
	m.NoteWrite(consistency.Result{Zone: record.Zone{ID: "Z"}}, plan.Outcome{Key: app.Key, Action: plan.TakeOver, From: "a"})
	m.ForgetTakeOvers(func(_, owner string) bool { return owner == "c" })
	require.True(t, m.TookFrom("Z", app.Key, "a"))
	m.ForgetTakeOvers(func(_, owner string) bool { return owner == "a" })
	require.False(t, m.TookFrom("Z", app.Key, "a"))
}

func TestOurOwnClaimsRaiseNoAlarmHoweverManyWeWrite(t *testing.T) {
	m := index.NewMemory(rand.New(rand.NewPCG(1, 1)).Float64)
	look(m, app, claimSet("b"))
	first := m.NewRevision()
	for range 100_000 {
		m.NewRevision()
	}
	look(m, app, claimFor(app, first, ""))
	require.Empty(t, m.Twins())
	look(m, app, claimFor(app, index.NewMemory(rand.New(rand.NewPCG(2, 2)).Float64).NewRevision(), ""))
	require.Len(t, m.Twins(), 1)
}
