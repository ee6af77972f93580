package command_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func address(name, value string) sim.RecordSet { return sim.Set(name+".example.com", "A", 300, value) }

func claimSet(name, owner string) sim.RecordSet {
	return sim.Set(name+".example.com", "TXT", 300, `"heritage=external-dns,external-dns/owner=`+owner+`"`)
}

// open returns an operator's access to a zone with a record of a, one of b, one of nobody's, and an orphan of a.
func open(t *testing.T, readings sim.Readings) (survey.Zones, *sim.Sim, string) {
	aws := sim.New(sim.Options{Readings: readings})
	zone := aws.AddZone("example.com")
	aws.Put(zone, address("one", "192.0.2.1"), claimSet("a-one", "a"), address("two", "192.0.2.1"), claimSet("a-two", "b"), address("free", "192.0.2.1"), claimSet("a-old", "a"))
	cfg, err := config.ParseServe("--txt-owner-id=operator")
	require.NoError(t, err)
	s, err := sidecar.New(t.Context(), cfg, sidecar.World{
		Connect: func(context.Context, route53.Identity) (route53.API, error) { return aws.Client("operator"), nil },
	})
	require.NoError(t, err)
	t.Cleanup(s.Store.Close)
	rules := &plan.Rules{Naming: claim.NewNaming("", "", ""), Revision: func() string { return "new" }}
	return survey.Zones{Store: s.Store, Rules: rules, Progress: io.Discard}, aws, zone
}

func owners(aws *sim.Sim, zone string) map[string]string {
	found := map[string]string{}
	for _, s := range aws.Sets(zone) {
		if c, ok := (claim.Codec{}).Parse(sim.Values(s)[0]); ok {
			found[(*s.Name)[:len(*s.Name)-len(".example.com.")]] = c.Owner
		}
	}
	return found
}

func TestRepairs(t *testing.T) {
	ctx, all, toB := context.WithoutCancel(t.Context()), survey.Selection{}, command.Receiver{Owner: "b"}
	transfer := func(z survey.Zones) (*command.Repair, error) { return command.Transfer(ctx, z, all, "a", toB) }
	adopt := func(z survey.Zones) (*command.Repair, error) { return command.Adopt(ctx, z, all, toB) }
	disown := func(z survey.Zones) (*command.Repair, error) { return command.Disown(ctx, z, all, "a") }
	prune := func(z survey.Zones) (*command.Repair, error) { return command.Prune(ctx, z, all, "a", false) }
	type claims = map[string]string
	for name, c := range map[string]struct {
		plan func(survey.Zones) (*command.Repair, error)
		// rival lands just ahead of the first write.
		rival sim.RecordSet
		want  claims
	}{
		"transfer": {plan: transfer, want: claims{"a-one": "b", "a-two": "b", "a-old": "a"}},
		"adopt":    {plan: adopt, want: claims{"a-one": "a", "a-two": "b", "a-old": "a", "a-free": "b"}},
		"disown":   {plan: disown, want: claims{"a-two": "b", "a-old": "a"}},
		"prune":    {plan: prune, want: claims{"a-one": "a", "a-two": "b"}},

		"transfer what has just moved":   {transfer, claimSet("a-one", "c"), claims{"a-one": "c", "a-two": "b", "a-old": "a"}},
		"adopt what was just claimed":    {adopt, claimSet("a-free", "c"), claims{"a-one": "a", "a-two": "b", "a-old": "a", "a-free": "c"}},
		"disown what has just moved":     {disown, claimSet("a-one", "c"), claims{"a-one": "c", "a-two": "b", "a-old": "a"}},
		"prune what just got its record": {prune, address("old", "192.0.2.1"), claims{"a-one": "a", "a-two": "b", "a-old": "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				z, aws, zone := open(t, sim.Readings{})
				repair, err := c.plan(z)
				require.NoError(t, err)
				plan, err := repair.Plan(t.Context())
				require.NoError(t, err)
				require.Len(t, plan.Steps, 1)
				require.Empty(t, aws.Batches(), "a plan sends nothing")
				if c.rival.Name != nil {
					aws.RivalWrite("rival", zone, sim.Upsert(c.rival))
				}
				result, err := repair.Apply(t.Context())
				require.NoError(t, err)
				require.True(t, result.OK() || c.rival.Name != nil)
				require.Equal(t, c.want, owners(aws, zone))
			})
		})
	}
}

func TestAdoptGivesBackTheClaimOfARecordThatChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, aws, zone := open(t, sim.Readings{IdenticalPairUnchecked: true})
		repair, err := command.Adopt(t.Context(), z, survey.Selection{}, command.Receiver{Owner: "b"})
		require.NoError(t, err)
		aws.RivalWrite("person", zone, sim.Upsert(address("free", "192.0.2.3")))
		result, err := repair.Apply(t.Context())
		require.NoError(t, err)
		require.False(t, result.OK())
		require.NotContains(t, owners(aws, zone), "a-free")
	})
}

func TestATypingMistakeStopsATransfer(t *testing.T) {
	for want, c := range map[string]struct{ name, from, to string }{
		"matches no record":  {"noe.example.com", "a", "b"},
		"--new-owner":        {"one.example.com", "a", "bb"},
		"check its spelling": {"one.example.com", "aa", "b"},
		"owns none":          {"free.example.com", "a", "b"},
		"are the same":       {"one.example.com", "a", "a"},
	} {
		synctest.Test(t, func(t *testing.T) {
			z, _, _ := open(t, sim.Readings{})
			sel, err := survey.Select([]string{c.name}, nil, nil)
			require.NoError(t, err)
			_, err = command.Transfer(t.Context(), z, sel, c.from, command.Receiver{Owner: c.to})
			require.ErrorContains(t, err, want)
		})
	}
}
