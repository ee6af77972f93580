package preflight

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestACheckCannotWriteANameThatIsNotItsRuns(t *testing.T) {
	s := sim.New(sim.Options{})
	const id, other = "0123456789abcdef", "0123456789abcdee"
	r := &run{place: place{record.Zone{ID: s.AddZone("z"), Name: "z"}, "z"}}
	r.client = &route53.Client{API: s.Client("me"), Pacer: route53.NewPacer(1000, 1000, nil), Metrics: metrics.New()}
	ours := create(textAt("x."+r.root(id), "x"))
	for _, name := range []string{"app.z", "x." + r.root(other), "x" + r.root(id), r.root(id) + "z", r.atApex(fallbackPrefix, other), "x." + r.atApex(peaksPrefix, id)} {
		_, err := r.submit(t.Context(), id, "test", []record.Change{ours, create(textAt(name, "x"))})
		require.ErrorIs(t, err, route53.ErrNotSent, name)
	}
	require.Empty(t, s.Batches())
	_, err := r.submit(t.Context(), id, "test", []record.Change{ours})
	require.NoError(t, err)
	require.Len(t, s.Commits(), 1)
}
