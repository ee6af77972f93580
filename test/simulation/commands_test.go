package simulation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"

	claims "github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"

	// This file runs the repair commands as the binary does, and judges their batches.

	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"

	operator "github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	edited     offence = "no-theft: command changed a record"
	unasked    offence = "no-theft: command changed an unnamed holder"
	misapplied offence = "no-theft: command changed a holder wrongly"
)

// everyName is the pattern that matches all.
const everyName = "*"

// command is a repair of one name, or of everyName, with --yes.
type command struct {
	verb     string // transfer, adopt, disown, prune, pin, unpin, unprotect, undo, drain or retire
	name     string
	from, to string // of an undo, from has its flags
	takeDown bool
}

func (c command) String() string {
	text := c.verb
	for _, flag := range [][2]string{{" --from=", c.from}, {" --to=", c.to}} {
		if flag[1] != "" {
			text += flag[0] + flag[1]
		}
	}
	if c.takeDown {
		text += " --take-down"
	}
	return text + " " + brief(c.name)
}

func (c command) names(name string) bool { return c.name == name || c.name == everyName }

func (c command) plan(ctx context.Context, zones survey.Zones, storage journal.Storage) (*operator.Repair, error) {
	selection, err := survey.Select([]string{strings.ReplaceAll(c.name, "*.", `\*.`)}, nil, nil)
	if err != nil {
		return nil, err
	}
	switch to := (operator.Receiver{Owner: c.to, New: true}); c.verb {
	case "transfer":
		return operator.Transfer(ctx, zones, selection, c.from, to)
	case "adopt":
		return operator.Adopt(ctx, zones, selection, to)
	case "disown":
		return operator.Disown(ctx, zones, selection, c.from)
	case "pin", "unpin", "unprotect":
		return operator.Mark(ctx, zones, selection, plan.Owner{ID: c.from}, plan.Action(c.verb))
	case "drain":
		return operator.Drain(ctx, zones, selection, c.from)
	case "retire":
		return operator.Retire(ctx, zones, operator.Retiring{Selection: selection, From: c.from, TakeDown: c.takeDown})
	case "undo":
		history, err := journal.Read(ctx, storage)
		if err != nil {
			return nil, errors.New("there is no journal yet") // its own text has a temporary path
		}
		choice, err := undoChoice(c.from)
		if choice.Selection = selection; err != nil {
			return nil, err
		}
		return operator.Undo(ctx, zones, operator.Undoing{Choice: choice, Journal: history, Vouched: true})
	}
	return operator.Prune(ctx, zones, selection, c.from, false)
}

// startCommand returns a process with a store of its own, and the journal of the pod if that has one. The caller holds the lock.
func (w *world) startCommand(pod spec, c command) (*process, survey.Zones) {
	w.counts.commands++
	name := "command" + strconv.Itoa(w.counts.commands)
	p := w.newProcess(spec{name: name}, name)
	cfg := w.configure(spec{dialect: pod.dialect})
	rules, err := cfg.Rules()
	require.NoError(w.t, err)
	rules.Revision = func() string { return claims.NewCommandRevision(p.random) }
	if pod.journal {
		p.journalWriter = journal.New(journal.File(w.mountJournal(p, pod.name)), journal.Options{Log: slog.New(slog.DiscardHandler)})
	}
	options := consistency.Options{OnDemand: true, RescanInterval: time.Hour, Journal: p.journalWriter, Writer: consistency.Writer{By: c.verb}}
	store, filter, err := sidecar.NewStore(p.life, cfg.Zones, cfg.AWS, options, p.outside())
	require.NoError(w.t, err)
	p.command, p.store = &c, store
	return p, survey.Zones{Store: store, Rules: &rules, Filter: filter, Progress: io.Discard}
}

// operate runs a command in a cluster's pod, and tells the sidecar there which names it wrote.
func (w *world) operate(pod string, c command) {
	w.mu.Lock()
	p, zones := w.startCommand(w.members[pod].spec, c)
	w.say("%s runs beside %s: %s", p.actor, pod, c)
	w.mu.Unlock()

	var result operator.Result
	repair, err := c.plan(p.life, zones, journal.File(w.journalPath(pod)))
	if err == nil {
		result, err = repair.Apply(p.life)
	}
	if p.life.Err() == nil {
		err = errors.Join(err, p.journalWriter.Close(p.life))
	}
	if names := result.Names(); len(names) > 0 && p.awaitTurn("forget") == nil {
		err = errors.Join(err, w.forget(pod, names))
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case p.life.Err() != nil:
	case err != nil:
		first, _, _ := strings.Cut(err.Error(), " zone ") // the zones that failed follow in any order
		w.say("%s fails: %.200s", p.actor, first)
	default:
		w.say("%s ends: %d done of %d", p.actor, len(result.Names()), len(result.Steps))
	}
	w.stop(p)
}

func (w *world) forget(pod string, names []string) error {
	w.mu.Lock()
	p := w.members[pod].running
	w.mu.Unlock()
	if p == nil || p.sidecar == nil || p.life.Err() != nil || p.sidecar.Provider.Forget(p.life, names) != nil || p.life.Err() != nil {
		return errors.New("no sidecar was told")
	}
	return nil
}

// judgeCommand judges a command's batch. Unless it is an undo, a drain or a retirement, it may change no record, and only the holders that it was asked to.
func (v verdict) judgeCommand() {
	v.counts.repairs++
	records := maps.Clone(v.before.records)
	maps.Copy(records, v.after.records)
	for _, k := range sortedKeys(records) {
		switch {
		case v.before.content(k) == v.after.content(k):
			v.underParents(k, func(v verdict) {
				v.judgeRepair(v.after.zone, k, v.before.coveringWith(v.parent, k), v.after.coveringWith(v.parent, k))
			})
		case v.command.verb == "undo" && v.command.names(k.name):
			v.judgeUndo(k)
		case v.command.verb == "drain" && v.command.names(k.name):
			v.judgeDrain(k)
		case v.command.verb == "retire" && v.command.names(k.name):
			v.judgeRetirement(k)
		default:
			v.blame(v.process, edited, "%s, by %s", k, v.command)
		}
	}
	// A claim in the parent can cover the apex of the child.
	if v.after.zone == public && slices.Contains(v.zones, child) {
		z := v.now(child)
		for _, k := range sortedKeys(z.records) {
			v.judgeRepair(child, k, z.coveringWith(v.before, k), z.coveringWith(v.after, k))
		}
	}
	for _, at := range sortedKeys(v.after.claims) {
		for _, c := range v.after.claims[at] {
			if v.before.has(c) {
				continue
			}
			if v.written[c] != nil || c.revision == "" {
				v.blame(v.process, reused, "%s at %s", c.text, c.at)
			}
			v.written[c] = v.send
		}
	}
}

// content is all that is stored of a record, less any claims that share its set.
func (z *state) content(k key) string {
	if set, ok := z.snapshot.Get(k.name, k.kind, k.id); ok && k.kind != "TXT" {
		return sim.Format(set)
	}
	return fmt.Sprint(z.records[k])
}

func (v verdict) judgeRepair(zone string, k key, had, has []claim) {
	if holders(had) == holders(has) {
		return
	}
	defer delete(v.creators[zone], k)
	switch {
	case !v.command.names(k.name):
		v.blame(v.process, unasked, "%s went from %s to %s, by %s", k, holders(had), holders(has), v.command)
	case v.command.verb == "adopt" && v.withdraws(had, has):
	case v.command.verb == "disown" && zone != v.after.zone && len(has) == 0 && v.hasWrittenTo(zone): // the claim in the parent was outranked until then
	case v.command.allows(v.after.zone, had, has):
	case zone == v.after.zone && len(has) == 0 && v.wasNeverTheirs(k, had):
	case zone == v.after.zone && v.cameAfterProbe(k) && len(has) == 0:
		v.excuse(lateRecord, "%s went from %s to nobody", k, holders(had))
	case zone == v.after.zone && v.cameAfterProbe(k) && v.leavesToItsMaker(k, has):
		v.excuse(lateNeighbour, "%s went from %s to %s", k, holders(had), holders(has))
	case zone == v.after.zone && v.couldNotSee(k, had):
		v.excuse(hiddenRecord, "%s went from %s to %s", k, holders(had), holders(has))
	case zone != v.after.zone && v.couldNotSeeInChild(k, had):
		v.excuse(parentClaim, "%s went from %s to %s", k, holders(had), holders(has))
	default:
		v.blame(v.process, misapplied, "%s went from %s to %s, by %s", k, holders(had), holders(has), v.command)
	}
}

func (v verdict) hasWrittenTo(zone string) bool {
	return slices.ContainsFunc(v.sends, func(s *send) bool { return s.process == v.process && s.left != nil && s.left.zone == zone })
}

// withdraws reports whether the batch only takes back claims that its own process wrote.
func (v verdict) withdraws(had, has []claim) bool {
	return every(has, func(c claim) bool { return c.zone != v.after.zone || v.before.has(c) }) && every(had, func(c claim) bool {
		return slices.Contains(has, c) || v.written[c] != nil && v.written[c].process == v.process
	})
}

// allows reports whether the command says to change the claims of a named record like this, in a batch for the zone.
func (c command) allows(zone string, had, has []claim) bool {
	giver := func(cl claim) bool { return c.from == cl.owner || c.from == cl.holder() }
	receiver := func(cl claim) bool { return cl.owner == c.to }
	received := len(has) > 0 && every(has, receiver)
	switch c.verb {
	case "transfer":
		return received && slices.ContainsFunc(had, giver) && every(had, func(cl claim) bool { return giver(cl) || receiver(cl) })
	case "adopt":
		return received && len(had) == 0
	case "disown": // the claim that a child zone's apex has in the parent goes in a second batch
		return len(had) > 0 && every(had, giver) && every(has, func(cl claim) bool { return cl.zone != zone })
	}
	return false
}

func TestCommandsDoWhatTheySay(t *testing.T) {
	const record = "app A 192.0.2.1 of "
	_, r := story(t, sidecars(spec{name: "a"}), func(w *world) {
		runs := func(c command, want ...string) {
			c.name = app
			w.operate("a", c)
			w.syncs("a")
			require.Equal(w.t, want, w.contents(public), "%s", c)
		}
		w.asks("a", atApp("A", 1))
		runs(command{verb: "disown", from: "a"}, record+"nobody")
		runs(command{verb: "adopt", to: "b"}, record+"b")
		runs(command{verb: "transfer", from: "b", to: "c"}, record+"c")
		w.asks("a", wish{name: app})
		w.hand(handDropRecords, atApp("A", 1))
		runs(command{verb: "prune"})
	})
	require.Equal(t, 4, r.counts.repairs)
}

// Each batch is sent in the name of a command that does not allow it.
func TestCheckerCatchesCommands(t *testing.T) {
	claimOf := func(owner string) sim.RecordSet {
		return sim.Set("a-"+app, "TXT", 300, `"heritage=external-dns,external-dns/owner=`+owner+`,external-dns/resource=ingress/shop/app"`)
	}
	toC := sim.Set("a-"+app, "TXT", 300, `"heritage=external-dns,external-dns/owner=c,external-dns/revision=1"`)
	stored := sim.Set(app, "A", 300, "192.0.2.1")
	for _, c := range []struct {
		command
		changes []types.Change
		want    []offence
	}{
		{command{"transfer", app, "a", "c", false}, []types.Change{sim.Upsert(toC), sim.Delete(stored), sim.Create(stored)}, nil},
		{command{"transfer", app, "a", "c", false}, []types.Change{sim.Upsert(sim.Set(app, "A", 60, "192.0.2.1"))}, []offence{edited}},
		{command{"transfer", domain, "a", "c", false}, []types.Change{sim.Upsert(toC)}, []offence{unasked}},
		{command{"transfer", app, "b", "c", false}, []types.Change{sim.Upsert(toC)}, []offence{misapplied}},
		{command{"transfer", app, "a", "b", false}, []types.Change{sim.Upsert(toC)}, []offence{misapplied}},
		{command{"adopt", app, "", "c", false}, []types.Change{sim.Upsert(toC)}, []offence{misapplied}},
		{command{"disown", app, "b", "", false}, []types.Change{sim.Delete(claimOf("a"))}, []offence{misapplied}},
		{command{"prune", app, "", "", false}, []types.Change{sim.Delete(claimOf("a"))}, []offence{misapplied}},
	} {
		r := inWorld(t, schedule{legacy: []legacy{{wish: atApp("A", 1), owner: "a", typed: true}}}, func(w *world) {
			p, _ := w.startCommand(spec{}, c.command)
			_, err := p.ChangeResourceRecordSets(p.life, &sdk.ChangeResourceRecordSetsInput{HostedZoneId: new(public), ChangeBatch: &types.ChangeBatch{Changes: c.changes}})
			require.NoError(w.t, err)
		})
		require.Equal(t, c.want, r.offences(), r.transcript())
	}
}
