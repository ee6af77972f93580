package preflight_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/preflight"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// flawed is Route 53 with one flaw. A nil field is no flaw.
type flawed struct {
	route53.API
	// before rewrites a batch, after decides what becomes of a rejected one, and list answers in the simulator's place.
	before func([]types.Change) []types.Change
	after  func(batch []types.Change, message string) error
	list   func(in sdk.ListResourceRecordSetsInput, real lister) (*sdk.ListResourceRecordSetsOutput, error)
}

type lister func(sdk.ListResourceRecordSetsInput) (*sdk.ListResourceRecordSetsOutput, error)

func (f flawed) ChangeResourceRecordSets(ctx context.Context, in *sdk.ChangeResourceRecordSetsInput, _ ...func(*sdk.Options)) (*sdk.ChangeResourceRecordSetsOutput, error) {
	batch := slices.Clone(in.ChangeBatch.Changes)
	if f.before != nil {
		batch = f.before(batch)
	}
	out, err := f.API.ChangeResourceRecordSets(ctx, &sdk.ChangeResourceRecordSetsInput{HostedZoneId: in.HostedZoneId, ChangeBatch: &types.ChangeBatch{Changes: batch}})
	if invalid, ok := errors.AsType[*types.InvalidChangeBatch](err); ok && f.after != nil {
		return out, f.after(batch, invalid.ErrorMessage())
	}
	return out, err
}

func (f flawed) ListResourceRecordSets(ctx context.Context, in *sdk.ListResourceRecordSetsInput, _ ...func(*sdk.Options)) (*sdk.ListResourceRecordSetsOutput, error) {
	real := func(in sdk.ListResourceRecordSetsInput) (*sdk.ListResourceRecordSetsOutput, error) {
		return f.API.ListResourceRecordSets(ctx, &in)
	}
	if f.list != nil {
		return f.list(*in, real)
	}
	return real(*in)
}

func rejected(message string) error { return &types.InvalidChangeBatch{Message: &message} }

func (w *world) stored(c types.Change) (sim.RecordSet, bool) {
	s := c.ResourceRecordSet
	return w.Get(zoneID, *s.Name, string(s.Type), aws.ToString(s.SetIdentifier))
}

// looseDelete makes a DELETE match any set of its key for which overlook is true.
func (w *world) looseDelete(overlook func(sent, stored sim.RecordSet) bool) flawed {
	return flawed{before: func(batch []types.Change) []types.Change {
		for i, c := range batch {
			if stored, ok := w.stored(c); ok && c.Action == "DELETE" && overlook(*c.ResourceRecordSet, stored) {
				batch[i] = sim.Delete(stored)
			}
		}
		return batch
	}}
}

// lenient stores a lone CREATE that Route 53 rejects in these words.
func (w *world) lenient(words string) flawed {
	return flawed{after: func(batch []types.Change, message string) error {
		if len(batch) > 1 || batch[0].Action != "CREATE" || !strings.Contains(message, words) {
			return rejected(message)
		}
		w.Put(zoneID, *batch[0].ResourceRecordSet)
		return nil
	}}
}

func reworded(from, to string) flawed {
	return flawed{after: func(_ []types.Change, message string) error { return rejected(strings.ReplaceAll(message, from, to)) }}
}

var flaws = []struct {
	flaw, fails, says string
	make              func(*world) flawed
}{
	{"a rejected batch is applied in part", "atomic-batch", "does not hold exactly", func(w *world) flawed {
		return flawed{after: func(batch []types.Change, message string) error {
			if len(batch) > 3 {
				_ = w.Apply(caller, zoneID, batch[0]) // it may be the one at fault
			}
			return rejected(message)
		}}
	}},
	{"a DELETE ignores the TTL", "exact-delete", "accepted a DELETE with another TTL", func(w *world) flawed {
		return w.looseDelete(func(sent, stored sim.RecordSet) bool { return aws.ToInt64(sent.TTL) != aws.ToInt64(stored.TTL) })
	}},
	{"a DELETE ignores a text", "swap", "whose DELETE has a stale value", func(w *world) flawed {
		return w.looseDelete(func(sent, _ sim.RecordSet) bool {
			return sent.Type == "TXT" && strings.Contains(sim.Values(sent)[0], "revision")
		})
	}},
	{"a DELETE ignores an alias's target", "swap-of-a-record", "accepted a swap of an alias", func(w *world) flawed {
		return w.looseDelete(func(sent, _ sim.RecordSet) bool { return sent.AliasTarget != nil })
	}},
	{"a mismatch is called absence", "delete-proves-absence", "though it exists", func(*world) flawed {
		return reworded("the values provided do not match the current values", "it was not found")
	}},
	{"absence has other words", "delete-proves-absence", "did not say that nothing was found", func(*world) flawed { return reworded("it was not found", "no") }},
	{"a CREATE overwrites", "create-proves-absence", "accepted the CREATE of a set that exists", func(w *world) flawed { return w.lenient("already exists") }},
	{"a CNAME may have neighbours", "cname-needs-empty-name", "accepted a CNAME at the name of an A", func(w *world) flawed { return w.lenient("conflicts with other") }},
	{"simple and routed sets mix", "simple-excludes-routed", "accepted a simple set beside", func(w *world) flawed { return w.lenient("cannot be created") }},
	{"a PRIMARY needs no check", "primary-needs-health", "accepted a PRIMARY A", func(w *world) flawed {
		w.AddHealthCheck("implied")
		return flawed{before: func(batch []types.Change) []types.Change {
			for i, c := range batch {
				if c.ResourceRecordSet.Failover == "PRIMARY" {
					batch[i].ResourceRecordSet = new(sim.Checked(*c.ResourceRecordSet, "implied"))
				}
			}
			return batch
		}}
	}},
	{"CREATEs go first", "changes-in-sequence", "rejected a CNAME after the DELETE", func(*world) flawed {
		return flawed{before: func(batch []types.Change) []types.Change {
			if len(batch) == 2 && batch[1].Action == "CREATE" && batch[0].ResourceRecordSet.Type != batch[1].ResourceRecordSet.Type {
				slices.Reverse(batch)
			}
			return batch
		}}
	}},
	{"names sort from the left", "listing-order", "another order", func(*world) flawed {
		return flawed{list: func(in sdk.ListResourceRecordSetsInput, real lister) (*sdk.ListResourceRecordSetsOutput, error) {
			out, err := real(in)
			slices.SortStableFunc(out.ResourceRecordSets, func(a, b sim.RecordSet) int { return strings.Compare(*a.Name, *b.Name) })
			return out, err
		}}
	}},
	{"the start type is ignored", "listing-order", "starts at the wrong set", func(*world) flawed {
		return flawed{list: func(in sdk.ListResourceRecordSetsInput, real lister) (*sdk.ListResourceRecordSetsOutput, error) {
			if in.StartRecordIdentifier == nil {
				in.StartRecordType = ""
			}
			return real(in)
		}}
	}},
	{"the start identifier is ignored", "cursors", "comes back to a page", func(*world) flawed {
		return flawed{list: func(in sdk.ListResourceRecordSetsInput, real lister) (*sdk.ListResourceRecordSetsOutput, error) {
			in.StartRecordIdentifier = nil
			return real(in)
		}}
	}},
	{"a full page loses its last set", "cursors", "pages of 2 do not add up", func(*world) flawed {
		return flawed{list: func(in sdk.ListResourceRecordSetsInput, real lister) (*sdk.ListResourceRecordSetsOutput, error) {
			out, err := real(in)
			if len(out.ResourceRecordSets) == 2 && out.IsTruncated {
				out.ResourceRecordSets = out.ResourceRecordSets[:1]
			}
			return out, err
		}}
	}},
	{"a deleted cursor ends its group", "deleted-cursor", "skips the next one", func(w *world) flawed {
		return flawed{list: func(in sdk.ListResourceRecordSetsInput, real lister) (*sdk.ListResourceRecordSetsOutput, error) {
			if id := in.StartRecordIdentifier; id != nil {
				if _, ok := w.Get(zoneID, *in.StartRecordName, string(in.StartRecordType), *id); !ok {
					in.StartRecordIdentifier, in.StartRecordType = nil, "TXT"
				}
			}
			return real(in)
		}}
	}},
	{"an escape makes another name", "spelling", "in another spelling", func(*world) flawed {
		return flawed{after: func(batch []types.Change, message string) error {
			if strings.HasPrefix(*batch[0].ResourceRecordSet.Name, `\052`) {
				return nil
			}
			return rejected(message)
		}}
	}},
	{"a conflict has other words", "error-text", "does not name it", func(*world) flawed { return reworded("Tried to create", "Could not create") }},
}

func TestEachAssumptionFailsWhereItIsBroken(t *testing.T) {
	seen := []string{"swap-or-fresh-reads"} // has a test of its own
	for _, c := range flaws {
		seen = append(seen, c.fails)
		t.Run(c.flaw, func(t *testing.T) {
			inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
				w.proxy = func(api route53.API) route53.API {
					f := c.make(w)
					f.API = api
					return f
				}
				o := w.runClean()
				require.NoError(t, o.err)
				require.False(t, o.OK())
				check := o.check(c.fails)
				require.Equal(t, preflight.Failed, check.Status, o.text)
				require.Contains(t, check.Details[0], c.says)
				require.Contains(t, o.text, check.Fix)
				require.LessOrEqual(t, len(o.with(preflight.Failed)), 4, "a flaw must not fail what has nothing to do with it: %s", o.text)
			})
		})
	}
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		for _, check := range w.run().Checks {
			require.True(t, check.Kind != preflight.Assumption || slices.Contains(seen, check.Name), "no flaw breaks %s", check.Name)
		}
	})
}

func TestAnUncheckedPairFailsOnlyTogetherWithVeryOldReads(t *testing.T) {
	for _, c := range []struct {
		unchecked bool
		lag       time.Duration
		fails     bool
	}{{true, time.Hour, true}, {true, 4 * time.Minute, false}, {false, time.Hour, false}} {
		inWorld(t, sim.Options{Readings: sim.Readings{IdenticalPairUnchecked: c.unchecked}}, func(t *testing.T, w *world) {
			time.Sleep(2 * time.Hour)
			w.LagReadsBy(c.lag)
			o := w.runClean()
			require.Equal(t, c.fails, slices.Contains(o.with(preflight.Failed), "swap-or-fresh-reads"), o.text)
			require.False(t, o.OK())
			require.True(t, o.Stopped, "no other check can see its writes")
			require.Equal(t, c.fails, o.err == nil, "a failed assumption is a verdict all the same")
		})
	}
}

func TestWordsThatNothingRestsOnAreOnlyNoted(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		w.proxy = func(api route53.API) route53.API {
			f := reworded("cannot be created", "is unwelcome")
			f.API = api
			return f
		}
		o := w.runClean()
		o.passes(t)
		require.Contains(t, o.check("simple-excludes-routed").Details[0], "unexpected words")
		require.Contains(t, o.text, "is unwelcome")
	})
}
