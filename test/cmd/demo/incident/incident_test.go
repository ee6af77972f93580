package incident_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/cmd/demo/incident"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestMain(m *testing.M) {
	harness.Isolate()
	m.Run()
}

func TestTheListingShowsEveryClaimAndNoCNAME(t *testing.T) {
	route53 := sim.New(sim.Options{})
	zone := route53.AddZone(incident.Zone)
	tear, err := incident.Stage(t.Context(), route53, zone)
	require.NoError(t, err)
	require.Error(t, tear.Err())
	require.Equal(t, 14, incident.Count(route53.Snapshot(zone)).Owned[incident.Giver])
	route53.Reset()

	provider, err := harness.InTree(t.Context(), incident.Config(incident.Receiver), route53.Client(incident.Receiver))
	require.NoError(t, err)
	listed, err := provider.Records(t.Context())
	require.NoError(t, err)

	claims := 0
	for _, ep := range listed {
		require.NotEqual(t, "CNAME", ep.RecordType, ep.DNSName)
		if strings.HasPrefix(ep.DNSName, incident.Prefix) {
			claims++
		}
	}
	require.Equal(t, 14, claims)
	require.NoError(t, tear.Err())
	require.Len(t, route53.Batches(), 1)
	require.Len(t, route53.Commits()[0].Changes, 28)
}

// With no lagging replica, a tear between two pages loses the plain names' claims and spares the wildcards'.
func TestTwoPagesAloneLoseHalf(t *testing.T) {
	route53 := sim.New(sim.Options{})
	zone := route53.AddZone(incident.Zone)
	giver, err := incident.InTree(t.Context(), route53, incident.Giver)
	require.NoError(t, err)
	receiver, err := incident.InTree(t.Context(), route53, incident.Receiver)
	require.NoError(t, err)
	_, err = giver.Sync(t.Context(), incident.Endpoints(incident.Giver)...)
	require.NoError(t, err)

	route53.Inject(sim.Match{Actor: incident.Receiver, Op: sim.OpListSets, Times: 1}, sim.Fault{PageSize: 9})
	route53.BetweenPages(zone, func() {
		_, err := giver.Sync(t.Context())
		require.NoError(t, err)
	})
	_, err = receiver.Sync(t.Context(), incident.Endpoints(incident.Receiver)...)
	require.NoError(t, err)
	require.Equal(t, incident.Census{Resolving: 14, Owned: map[string]int{incident.Receiver: 7}}, incident.Count(route53.Snapshot(zone)))
}
