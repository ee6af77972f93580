package contract

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const cleanupTime = 2 * time.Minute

// area is the part of a hosted zone that a test may write to: all below root.
type area struct {
	t      *testing.T
	ctx    context.Context
	client *route53.Client
	zoneID string
	root   string
}

// scratch picks a random subdomain, and empties it when the test ends.
func scratch(ctx context.Context, t *testing.T, client *route53.Client, zoneID string) area {
	zone, err := client.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &zoneID})
	require.NoError(t, err, "cannot read the zone; check %s and your credentials", zoneVariable)
	suffix := make([]byte, 6)
	_, _ = rand.Read(suffix) // never fails
	a := area{t, ctx, client, strings.TrimPrefix(zoneID, "/hostedzone/"), fmt.Sprintf("contract-%x.%s", suffix, *zone.HostedZone.Name)}
	t.Logf("writing below %s", a.root)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
		defer cancel()
		cleaner := a
		cleaner.ctx = ctx
		require.NoError(t, cleaner.empty(), "delete what is left below %s by hand", a.root)
	})
	return a
}

// empty deletes until a listing shows nothing.
func (a area) empty() error {
	failure := errors.New("record sets remain")
	for range 5 {
		sets, err := a.list(300)
		if err == nil && len(sets) == 0 {
			return nil
		}
		if err == nil {
			// Aliases go first, because a guardrail can protect their targets.
			slices.SortStableFunc(sets, func(x, y sim.RecordSet) int { return len(x.ResourceRecords) - len(y.ResourceRecords) })
			err = a.change(each(sim.Delete, sets)...)
		}
		if err != nil {
			failure = err
		}
	}
	return failure
}

// run gives f a subtest and a subdomain of its own.
func (a area) run(name string, f func(*testing.T, area)) {
	a.t.Run(name, func(t *testing.T) {
		sub := a
		sub.t, sub.root = t, a.name(strings.ToLower(name))
		f(t, sub)
	})
}

func (a area) name(label string) string { return label + "." + a.root }

func (a area) holds(name string) bool { return strings.HasSuffix(name, "."+a.root) }

func (a area) address(label string, values ...string) sim.RecordSet {
	return sim.Set(a.name(label), "A", 60, values...)
}

func (a area) text(label, value string) sim.RecordSet {
	return sim.Set(a.name(label), "TXT", 300, `"`+value+`"`)
}

func (a area) cname(label, target string) sim.RecordSet {
	return sim.Set(a.name(label), "CNAME", 60, target)
}

func (a area) alias(label, target string) sim.RecordSet {
	return sim.Alias(a.name(label), "A", a.name(target), a.zoneID, false)
}

func each(action func(sim.RecordSet) types.Change, sets []sim.RecordSet) []types.Change {
	var changes []types.Change
	for _, set := range sets {
		changes = append(changes, action(set))
	}
	return changes
}

// change sends a batch, and resends it only after throttling: the hidden retry of
// a batch that was applied would look like a conflict.
func (a area) change(changes ...types.Change) error {
	for _, c := range changes {
		if name := sim.Canonical(*c.ResourceRecordSet.Name); !a.holds(name) {
			a.t.Fatalf("refusing to write %s, which is outside %s", name, a.root)
		}
	}
	_, err := a.client.ChangeResourceRecordSets(a.ctx,
		&route53.ChangeResourceRecordSetsInput{HostedZoneId: &a.zoneID, ChangeBatch: &types.ChangeBatch{Changes: changes}},
		func(o *route53.Options) {
			o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
				o.MaxAttempts = 8
				o.Retryables = []retry.IsErrorRetryable{retry.RetryableErrorCode{Codes: retry.DefaultThrottleErrorCodes}}
			})
		})
	return err
}

func (a area) apply(changes ...types.Change) {
	a.t.Helper()
	require.NoError(a.t, a.change(changes...))
}

func (a area) create(sets ...sim.RecordSet) {
	a.t.Helper()
	a.apply(each(sim.Create, sets)...)
}

// rejected demands that a batch is refused and changes nothing. It returns the reasons.
func (a area) rejected(changes ...types.Change) string {
	a.t.Helper()
	before := a.sets()
	var invalid *types.InvalidChangeBatch
	require.ErrorAs(a.t, a.change(changes...), &invalid)
	require.Equal(a.t, before, a.sets(), "a rejected batch changed the zone")
	return strings.Join(append(invalid.Messages, invalid.ErrorMessage()), "\n")
}

// accepts reports whether a batch is applied or refused. Any other outcome ends the test.
func (a area) accepts(changes ...types.Change) bool {
	a.t.Helper()
	err := a.change(changes...)
	_, badBatch := errors.AsType[*types.InvalidChangeBatch](err)
	_, badInput := errors.AsType[*types.InvalidInput](err)
	if badBatch || badInput {
		return false
	}
	require.NoError(a.t, err)
	return true
}

func (a area) page(name, typ, id string, size int32) (*route53.ListResourceRecordSetsOutput, error) {
	in := &route53.ListResourceRecordSetsInput{HostedZoneId: &a.zoneID, StartRecordName: &name, StartRecordType: types.RRType(typ), MaxItems: &size}
	if id != "" {
		in.StartRecordIdentifier = &id
	}
	return a.client.ListResourceRecordSets(a.ctx, in)
}

// list follows the cursors from the area's root until they leave it.
func (a area) list(pageSize int32) ([]sim.RecordSet, error) {
	var sets []sim.RecordSet
	for name, typ, id := a.root, "", ""; ; {
		out, err := a.page(name, typ, id, pageSize)
		if err != nil {
			return nil, err
		}
		sets = append(sets, slices.DeleteFunc(out.ResourceRecordSets, func(s sim.RecordSet) bool { return !a.holds(*s.Name) })...)
		if !out.IsTruncated || !a.holds(*out.NextRecordName) {
			return sets, nil
		}
		name, typ, id = *out.NextRecordName, string(out.NextRecordType), aws.ToString(out.NextRecordIdentifier)
	}
}

func (a area) sets() []sim.RecordSet {
	a.t.Helper()
	sets, err := a.list(300)
	require.NoError(a.t, err)
	return sets
}

// only returns the area's one set.
func (a area) only() sim.RecordSet {
	a.t.Helper()
	sets := a.sets()
	require.Len(a.t, sets, 1)
	return sets[0]
}
