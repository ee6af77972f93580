package simulation

// No removal in mutate.sh provokes these offences, so each batch is forged.

import (
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// version is the A record app of the owner a: its value, or 0 if it is gone, and what follows the digest in its claim.
type version struct {
	value int
	marks string
}

func (v version) sets(revision string) []sim.RecordSet {
	if v.value == 0 {
		return nil
	}
	set := atApp("A", v.value).sets(spec{})[0]
	label := revision + "." + recordOf(set, sim.Values(set)).digest + v.marks
	return []sim.RecordSet{set, sim.Set("a-"+app, "TXT", 300, `"heritage=external-dns,external-dns/owner=a,external-dns/revision=`+label+`"`)}
}

func TestCheckerCatchesMarks(t *testing.T) {
	const held = ".h0000001"
	protected := wish{name: app, kind: "A", value: 2, protect: true}
	for name, c := range map[string]struct {
		from, to version
		wish     wish
		verb     string // of the command that sends it, if no sidecar does
		want     []offence
	}{
		"restored":             {from: version{1, held}, to: version{2, ""}, wish: atApp("A", 2)},
		"held, updated":        {from: version{1, held}, to: version{2, held}, want: []offence{heldChanged}},
		"held, replaced":       {from: version{1, held}, wish: atApp("CNAME", 1), want: []offence{heldDeleted}},
		"stamp dropped":        {from: version{1, held}, to: version{1, ""}, want: []offence{markRemoved}},
		"pin dropped":          {from: version{1, "N"}, to: version{1, ""}, wish: atApp("A", 1), want: []offence{markRemoved}},
		"pinned unasked":       {from: version{1, ""}, to: version{1, "N"}, wish: atApp("A", 1), want: []offence{markUnasked}},
		"annotation removed":   {from: version{1, "P"}, to: version{1, ""}, wish: atApp("A", 1)},
		"protection dropped":   {from: version{1, "P"}, to: version{2, ""}, wish: protected, want: []offence{markRemoved}},
		"annotation ignored":   {from: version{1, ""}, to: version{2, ""}, wish: protected, want: []offence{markMissing}},
		"unpinned":             {from: version{1, "PN" + held}, to: version{1, "P" + held}, verb: "unpin"},
		"unpin unprotects":     {from: version{1, "PN"}, to: version{1, ""}, verb: "unpin", want: []offence{markRemoved}},
		"pin drops a stamp":    {from: version{1, held}, to: version{1, "N"}, verb: "pin", want: []offence{markRemoved}},
		"undo with no journal": {from: version{1, ""}, to: version{2, "N"}, verb: "undo", want: []offence{undoneOver, undoneWrongly}},
		"undo only deletes":    {from: version{1, ""}, verb: "undo", want: []offence{undoneOver, undoneWrongly}},
	} {
		r := inWorld(t, sidecars(spec{name: "a"}), func(w *world) {
			w.setFaults(nil)
			var creates, changes []types.Change
			for _, s := range c.from.sets("1") {
				creates, changes = append(creates, sim.Create(s)), append(changes, sim.Delete(s))
			}
			for _, s := range c.to.sets("2") {
				changes = append(changes, sim.Create(s))
			}
			require.NoError(w.t, w.Apply(byHand, public, creates...))
			p := w.newProcess(w.clusters[0], "a1")
			if p.asked[0] = (map[string]wish{app: c.wish}); c.verb != "" {
				p.command = &command{verb: c.verb, name: app}
			}
			_, err := p.ChangeResourceRecordSets(p.life, &sdk.ChangeResourceRecordSetsInput{HostedZoneId: new(public), ChangeBatch: &types.ChangeBatch{Changes: changes}})
			require.NoError(w.t, err)
		})
		assert.Equal(t, c.want, r.offences(), "%s\n%s", name, r.transcript())
	}
}
