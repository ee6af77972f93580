package route53sim

import (
	"math/rand/v2"
	"reflect"
)

// Readings settles each behaviour that AWS leaves unspecified. The zero value is
// the likeliest reading of each; a true field selects the other. New fields go
// last, so that a seed keeps its meaning.
type Readings struct {
	// EscapesSortAsText orders "*" as the text \052 rather than as its byte.
	EscapesSortAsText bool
	// IdentifiersDescend lists the members of a group in reverse byte order.
	IdentifiersDescend bool
	// DeletedCursorRestarts lists a group from its first member again when the
	// start identifier does not exist, rather than from the next member.
	DeletedCursorRestarts bool
	// DeletedCursorFails answers InvalidInput in that case. It outranks
	// DeletedCursorRestarts.
	DeletedCursorFails bool
	// TornWithinPage makes a page no snapshot: its second half shows the newest
	// data, even if the read lags or Fault.MidPage has just changed the zone.
	TornWithinPage bool
	// IdenticalPairUnchecked drops a DELETE and CREATE of equal sets from a
	// batch without comparing them with the zone.
	IdenticalPairUnchecked bool
	// UpsertWithDeleteAllowed accepts an UPSERT and a DELETE of one set in a batch.
	UpsertWithDeleteAllowed bool
	// StrictDelete makes a DELETE match value order and an alias target's case
	// and trailing dot.
	StrictDelete bool
	// DeleteIgnoresDualstack lets a DELETE add or omit a target's "dualstack.".
	DeleteIgnoresDualstack bool
	// FoldHostCase stores CNAME, MX, NS, PTR and SRV values in lower case.
	FoldHostCase bool
	// CanonicalIPv6 stores AAAA values in their shortest form.
	CanonicalIPv6 bool
	// SortValues stores a set's values sorted rather than as sent.
	SortValues bool
	// DotOnlyEditStored stores an edit that only adds or removes a host value's
	// trailing dot, rather than reporting success and dropping it.
	DotOnlyEditStored bool
	// OneValuePerWeightedSet rejects a weighted or latency set of several values.
	OneValuePerWeightedSet bool
	// UpsertKeepsAliasKind rejects an UPSERT between an alias and a plain set.
	UpsertKeepsAliasKind bool
	// HealthCheckErrorInBatch reports an unknown health check as
	// InvalidChangeBatch rather than NoSuchHealthCheck. Neither names the set.
	HealthCheckErrorInBatch bool
	// FirstErrorOnly reports only the first problem of a batch.
	FirstErrorOnly bool
	// LegacyErrors reports problems in InvalidChangeBatch.Messages rather than
	// in one bracketed message.
	LegacyErrors bool
	// RejectedBatchesAreFree spends change tokens on applied batches only.
	RejectedBatchesAreFree bool
	// StaleRecordCount makes ResourceRecordSetCount a minute old.
	StaleRecordCount bool
	// JoinTextStrings stores the strings of a TXT or SPF value with no space
	// between them, as "a""b" (aws-sdk-js-v3#5626).
	JoinTextStrings bool
	// MalformedSetsHideNothing lists a set that no zone could hold, such as a plain
	// PRIMARY with no health check, among the batch's conflicts rather than instead of them.
	MalformedSetsHideNothing bool
	// AliasTargetMustExist rejects an alias to what [Sim.RemoveAliasTarget] removed.
	AliasTargetMustExist bool
	// PrivateCloudFrontAllowed accepts an alias to CloudFront in a private zone,
	// which AWS's documentation rules out and no report confirms.
	PrivateCloudFrontAllowed bool
	// DeletedCheckBlocksDelete rejects even the DELETE of a set that names a deleted health check.
	DeletedCheckBlocksDelete bool
	// DeletedCheckAccepted lets every change name a deleted health check. It outranks
	// DeletedCheckBlocksDelete.
	DeletedCheckAccepted bool
	// DeletedCheckUnhealthy makes a set that names a deleted health check unhealthy.
	DeletedCheckUnhealthy bool
	// GoneTargetUnhealthy makes an alias unhealthy if it evaluates what [Sim.RemoveAliasTarget]
	// removed, rather than leaving it its share, with empty answers.
	GoneTargetUnhealthy bool
}

// RandomReadings draws each reading by the toss of a coin. It takes 20 numbers from
// rng however many readings there are, so a new one leaves the caller's later draws alone.
func RandomReadings(rng *rand.Rand) Readings {
	var draws [20]uint64
	for i := range draws {
		draws[i] = rng.Uint64()
	}
	return readingsFrom(func(i int) bool { return draws[i%len(draws)]>>(i/len(draws))&1 == 1 })
}

// OppositeReadings selects the less likely reading of everything.
func OppositeReadings() Readings {
	return readingsFrom(func(int) bool { return true })
}

func readingsFrom(choose func(field int) bool) Readings {
	var r Readings
	for field, value := range reflect.ValueOf(&r).Elem().Fields() {
		value.SetBool(choose(field.Index[0]))
	}
	return r
}

// Names lists the fields that are true.
func (r Readings) Names() []string {
	var names []string
	for field, value := range reflect.ValueOf(r).Fields() {
		if value.Bool() {
			names = append(names, field.Name)
		}
	}
	return names
}
