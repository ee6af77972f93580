package simulation

// These tests show that the checker's excuses and bounds are no wider than they claim.

import (
	"math/rand/v2"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/plan"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestCeilingsScale(t *testing.T) {
	for runs, most := range map[int]int{1: 1, 50: 1, 300: 2, 10_000: 8, 99_999: 20, 100_000: 20, 250_000: 50} {
		assert.Empty(t, counts{runs: runs, limits: map[limit]int{anyLimit: most}}.overCeiling(), "%d runs", runs)
		assert.NotEmpty(t, counts{runs: runs, limits: map[limit]int{anyLimit: most + 1}}.overCeiling(), "%d runs", runs)
	}
}

func TestChanceRarelyPassesACeiling(t *testing.T) {
	const trials = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	failures := func(runs int, perRun float64) (n int) {
		for range trials {
			met := 0
			for at := random.ExpFloat64() / perRun; at < float64(runs); at += random.ExpFloat64() / perRun {
				met++
			}
			if met > allowance(ceilings[anyLimit], runs) {
				n++
			}
		}
		return n
	}
	atCeiling := float64(ceilings[anyLimit]) / 100_000
	for _, runs := range []int{50, 300, 4000, 10_000, 30_000} {
		assert.Less(t, failures(runs, atCeiling), trials/500, "%d runs", runs)
	}
	assert.Greater(t, failures(300, 100*atCeiling), trials*9/10)
	assert.Greater(t, failures(10_000, 10*atCeiling), trials*9/10)
}

// forge sends a batch in the name of the first cluster, which wants one thing and has read an old version of the zone.
func (w *world) forge(wanted wish, old *state, changes ...types.Change) {
	p := w.newProcess(w.clusters[0], "forger")
	p.asked[0], p.reads = map[string]wish{app: wanted}, []read{{state: old}}
	in := &sdk.ChangeResourceRecordSetsInput{HostedZoneId: new(public), ChangeBatch: &types.ChangeBatch{Changes: changes}}
	_, err := p.ChangeResourceRecordSets(p.life, in)
	require.NoError(w.t, err)
}

// replacement deletes the A record app and its claim a-, and creates what a wish asks for, with claims of the owner a.
func (w *world) replacement(wanted wish) (changes []types.Change) {
	for _, k := range []key{{name: app, kind: "A"}, {name: "a-" + app, kind: "TXT"}} {
		stored, _ := w.Snapshot(public).Get(k.name, k.kind, k.id)
		changes = append(changes, sim.Delete(stored))
	}
	for _, s := range wanted.sets(spec{}) {
		label := "2." + recordOf(s, sim.Values(s)).digest
		c := s
		c.Name, c.Type = new(w.naming.claimName(app, string(s.Type))), "TXT"
		c.ResourceRecords = []types.ResourceRecord{{Value: new(`"heritage=external-dns,external-dns/owner=a,external-dns/revision=` + label + `"`)}}
		changes = append(changes, sim.Create(s), sim.Create(c))
	}
	return changes
}

func TestOnlyAReplacementIsExcused(t *testing.T) {
	graceful, stamping := spec{name: "a", grace: time.Minute}, spec{name: "a", id: "k-a"}
	taking := spec{name: "a", takeFrom: "b"}
	for name, c := range map[string]struct {
		by            spec
		holder        string
		wish, written wish
		want          []offence
	}{
		"replaced":                  {graceful, "a", atApp("CNAME", 1), atApp("CNAME", 1), nil},
		"replacement not written":   {graceful, "a", atApp("CNAME", 1), wish{}, []offence{premature}},
		"could have stayed":         {graceful, "a", atApp("MX", 1), atApp("MX", 1), []offence{premature}},
		"still wanted":              {graceful, "a", atApp("A", 1), wish{}, []offence{premature}},
		"unstamped":                 {stamping, "a", atApp("MX", 1), atApp("MX", 1), []offence{premature}},
		"unstamped, in the way":     {stamping, "a", atApp("CNAME", 1), atApp("CNAME", 1), nil},
		"another's, in the way":     {taking, "b", atApp("CNAME", 1), atApp("CNAME", 1), nil},
		"another's, not in the way": {taking, "b", atApp("MX", 1), atApp("MX", 1), []offence{stolen}},
	} {
		s := sidecars(c.by)
		s.legacy = []legacy{{wish: atApp("A", 1), owner: c.holder, typed: true}}
		r := inWorld(t, s, func(w *world) {
			w.setFaults(nil)
			w.forge(c.wish, w.now(public), w.replacement(c.written)...)
		})
		assert.Equal(t, c.want, r.offences(), "%s\n%s", name, r.transcript())
	}
}

// The batch misses the alias's hidden cname- claim. That does not let it take the record from the holder of a-.
func TestAnExcusedBatchIsStillJudged(t *testing.T) {
	for from, want := range map[string][]offence{"b": nil, "": {stolen}} {
		s := sidecars(spec{name: "a", takeFrom: from})
		s.legacy = []legacy{{wish: atApp("A", 1), owner: "b", typed: true}}
		r := inWorld(t, s, func(w *world) {
			w.setFaults(nil)
			old := w.now(public)
			second := sim.Set("cname-"+app, "TXT", 300, `"heritage=external-dns,external-dns/owner=b"`)
			require.NoError(w.t, w.Apply(byHand, public, sim.Upsert(atApp("alias", 1).sets(spec{})[0]), sim.Create(second)))
			w.forge(atApp("A", 2), old, w.replacement(atApp("A", 2))...)
		})
		assert.Equal(t, map[limit]int{hiddenClaim: 1}, r.counts.limits)
		assert.Equal(t, want, r.offences(), r.transcript())
	}
}

// The A is asked for only because the private zone lacks it. Nothing replaces the AAAA in the public one.
func TestARecordThatStaysAsItIsReplacesNothing(t *testing.T) {
	s := sidecars(spec{name: "a", grace: 5 * time.Minute})
	s.zones = []string{private}
	story(t, s, func(w *world) {
		w.asks("a", wish{name: app, kind: "dual", value: 1, onlyZone: public})
		w.do(step{zone: private, do: handWrite, wish: atApp("A", personsValue)})
		w.asks("a", atApp("A", 1))
		require.Contains(w.t, w.contents(public), "app AAAA 2001:db8::1 of a")
	})
}

// The pinned member cannot become a failover record, so the member that it would put out goes on answering.
func TestARecordStaysWhileItsReplacementIsPinned(t *testing.T) {
	green := wish{name: app, kind: "A", value: 1, routing: "weighted", id: "green"}
	for _, holder := range []string{"a", "b"} {
		w, _ := story(t, sidecars(spec{name: "a", takeFrom: "b"}, spec{name: "b"}), func(w *world) {
			w.asks("a", green)
			w.operate("a", command{verb: "drain", name: app, from: "a"})
			w.asks(holder, wish{name: app, kind: "A", value: 2, routing: "weighted", id: "blue"})
			w.asks("a", wish{name: app, kind: "A", value: 1, routing: "failover", id: "green"})
		})
		require.Contains(t, w.contents(public), "app A blue 192.0.2.2 of "+holder)
	}
}

// A stale listing makes the controller create a member that is there already. That is an update, and replaces nothing.
func TestARecordThatIsOursAlreadyIsNotNew(t *testing.T) {
	member := func(id string, value int) wish {
		return wish{name: app, kind: "A", value: value, routing: "weighted", id: id}
	}
	s := sidecars(spec{name: "a", grace: 5 * time.Minute})
	s.legacy = []legacy{{wish: member("blue", 1), owner: "a", typed: true}, {wish: member("green", 1), owner: "a", typed: true}}
	story(t, s, func(w *world) {
		w.asks("a", member("green", 2))
		w.asks("a", member("blue", 2))
		w.do(step{cluster: "a", do: doWish, wish: member("green", 3)})
		p := w.members["a"].running
		p.asked[p.syncs][app] = member("green", 3)
		listed, err := p.controller.Registry.Records(p.life)
		require.NoError(w.t, err)
		old := those(listed, func(ep *endpoint.Endpoint) bool { return ep.SetIdentifier == "blue" })
		wanted, err := p.controller.Registry.AdjustEndpoints(member("green", 3).endpoints(false))
		require.NoError(w.t, err)
		require.NoError(w.t, p.controller.Registry.ApplyChanges(p.life, &plan.Changes{Create: wanted, Delete: old}))
		require.Len(w.t, w.contents(public), 2)
	})
}
