package contract

import (
	"cmp"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const zoneVariable = "ROUTE53_CONTRACT_ZONE_ID"

func TestContract(t *testing.T) {
	if zoneID := os.Getenv(zoneVariable); zoneID != "" {
		againstOwnZone(t, zoneID)
		return
	}
	for name, readings := range map[string]sim.Readings{
		"likeliest":       {},
		"opposite":        sim.OppositeReadings(),
		"cursor-restarts": {DeletedCursorRestarts: true}, // the one unknown with a third reading
	} {
		t.Run(name, func(t *testing.T) {
			s := sim.New(sim.Options{Readings: readings})
			server := httptest.NewServer(s.Handler())
			t.Cleanup(server.Close)
			client := route53.New(route53.Options{
				Region: "us-east-1", BaseEndpoint: &server.URL,
				Credentials: credentials.NewStaticCredentialsProvider("contract", "dummy", ""),
			})
			check(scratch(t.Context(), t, client, s.AddZone("example.com")), &readings)
		})
	}
}

func againstOwnZone(t *testing.T, zoneID string) {
	// An interrupt, or the test's timeout drawing near, fails the calls and so
	// leaves time to clean up.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	t.Cleanup(stop)
	if deadline, ok := t.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-cleanupTime))
		defer cancel()
		require.NoError(t, ctx.Err(), "-timeout must be well over the %s kept for cleaning up", cleanupTime)
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRetryMaxAttempts(8))
	require.NoError(t, err)
	cfg.Region = cmp.Or(cfg.Region, "us-east-1")
	check(scratch(ctx, t, route53.NewFromConfig(cfg), zoneID), nil)
}

// check runs the suite. If the readings are known, the observed ones must agree.
func check(a area, known *sim.Readings) {
	a.run("atomic-batch", atomicBatch)
	a.run("exact-delete", exactDelete)
	a.run("swap", swap)
	a.run("swap-of-a-record", swapOfARecord)
	a.run("delete-proves-absence", deleteProvesAbsence)
	a.run("create-proves-absence", createProvesAbsence)
	a.run("cname-needs-empty-name", cnameNeedsEmptyName)
	a.run("simple-excludes-routed", simpleExcludesRouted)
	a.run("primary-needs-health", primaryNeedsHealth)
	a.run("changes-in-sequence", changesInSequence)
	a.run("listing-order", listingOrder)
	a.run("cursors", cursors)
	a.run("spelling", spelling)
	a.run("error-text", errorText)
	a.run("unknown", func(_ *testing.T, a area) { observeUnknowns(a, known) })
}

const (
	exists   = "but it already exists"
	notFound = "but it was not found"
	mismatch = "but the values provided do not match the current values"
)

func atomicBatch(t *testing.T, a area) {
	doomed, edited := a.address("doomed", "192.0.2.1"), a.address("edited", "192.0.2.1")
	a.create(doomed, edited)
	assert.Contains(t, a.rejected(
		sim.Delete(doomed),
		sim.Create(a.address("early", "192.0.2.1")),
		sim.Upsert(a.address("edited", "192.0.2.2")),
		sim.Delete(a.text("absent", "x")),
		sim.Create(a.address("late", "192.0.2.1")),
	), notFound)
}

func exactDelete(t *testing.T, a area) {
	a.create(
		a.address("plain", "192.0.2.1", "192.0.2.2"), a.text("claim", "revision=a"),
		sim.Weighted(a.address("routed", "192.0.2.1"), "one", 10), a.alias("alias", "plain"),
	)
	healthAware := a.alias("alias", "plain")
	healthAware.AliasTarget.EvaluateTargetHealth = true
	for difference, set := range map[string]sim.RecordSet{
		"another value":  a.address("plain", "192.0.2.1", "192.0.2.3"),
		"fewer values":   a.address("plain", "192.0.2.1"),
		"more values":    a.address("plain", "192.0.2.1", "192.0.2.2", "192.0.2.3"),
		"TTL":            sim.Set(a.name("plain"), "A", 61, "192.0.2.1", "192.0.2.2"),
		"case of a text": a.text("claim", "revision=A"),
		"weight":         sim.Weighted(a.address("routed", "192.0.2.1"), "one", 11),
		"alias target":   a.alias("alias", "routed"),
		"target health":  healthAware,
	} {
		assert.Contains(t, a.rejected(sim.Delete(set)), mismatch, difference)
	}
	a.apply(each(sim.Delete, a.sets())...)
	assert.Empty(t, a.sets(), "what is listed can be deleted as listed")
}

func swap(t *testing.T, a area) {
	claim := func(revision int) sim.RecordSet { return a.text("claim", fmt.Sprint("revision=", revision)) }
	record := func(n int) sim.RecordSet { return a.address("app", fmt.Sprint("192.0.2.", n)) }
	a.create(claim(1), record(1))

	a.apply(sim.Delete(claim(1)), sim.Create(claim(2)), sim.Upsert(record(2)))
	assert.Equal(t, []sim.RecordSet{record(2), claim(2)}, a.sets())

	assert.Contains(t, a.rejected(sim.Delete(claim(1)), sim.Create(claim(3)), sim.Upsert(record(3))), mismatch, "a stale swap")
	assert.Contains(t, a.rejected(sim.Delete(claim(1)), sim.Create(claim(2)), sim.Upsert(record(2))), mismatch, "a replayed swap")

	a.apply(sim.Delete(claim(2)), sim.Delete(record(2)))
	assert.Contains(t, a.rejected(sim.Delete(claim(2)), sim.Create(claim(3)), sim.Upsert(record(3))), notFound, "a swap of a deleted claim")
}

// A DELETE and a CREATE of one set replace it only if it is still as it was read.
func swapOfARecord(t *testing.T, a area) {
	address := func(label string, n int) sim.RecordSet { return a.address(label, fmt.Sprint("192.0.2.", n)) }
	alias := func(label string, n int) sim.RecordSet { return a.alias(label, fmt.Sprint("target", n)) }
	a.create(address("target1", 1), address("target2", 2), address("target3", 3), sim.Weighted(address("weight", 9), "sibling", 1))
	for kind, version := range map[string]func(n int) sim.RecordSet{
		"plain":          func(n int) sim.RecordSet { return address("plain", n) },
		"TTL":            func(n int) sim.RecordSet { return sim.Set(a.name("ttl"), "A", int64(n), "192.0.2.1") },
		"alias":          func(n int) sim.RecordSet { return alias("alias", n) },
		"routed":         func(n int) sim.RecordSet { return sim.Latency(address("routed", n), "one", "us-east-1") },
		"weight":         func(n int) sim.RecordSet { return sim.Weighted(address("weight", 1), "one", int64(n)) },
		"routed alias":   func(n int) sim.RecordSet { return sim.Weighted(alias("routed-alias", n), "one", 1) },
		"plain to alias": func(n int) sim.RecordSet { return []sim.RecordSet{alias("both", n), address("both", n)}[n%2] },
	} {
		a.create(version(1))
		a.apply(sim.Delete(version(1)), sim.Create(version(2)))
		assert.Contains(t, a.sets(), version(2), kind)
		assert.Contains(t, a.rejected(sim.Delete(version(1)), sim.Create(version(3))), mismatch, "%s: a stale swap", kind)
		assert.Contains(t, a.rejected(sim.Delete(version(1)), sim.Create(version(2))), mismatch, "%s: a replayed swap", kind)
		a.apply(sim.Delete(version(2)))
		assert.Contains(t, a.rejected(sim.Delete(version(2)), sim.Create(version(3))), notFound, "%s: a swap of a deleted set", kind)
	}
}

// A DELETE that cannot match changes nothing, and its error tells, without a read,
// whether the set exists.
func deleteProvesAbsence(t *testing.T, a area) {
	a.create(
		a.address("plain", "192.0.2.1"), a.alias("alias", "plain"), a.cname("cname", "target.example.net"),
		sim.Weighted(a.address("routed", "192.0.2.1"), "one", 10),
	)
	probe := func(label string) sim.RecordSet { return a.address(label, "192.0.2.255") }
	for _, c := range []struct {
		situation, want string
		probe           sim.RecordSet
	}{
		{"a plain set", mismatch, probe("plain")},
		{"an alias", mismatch, probe("alias")},
		{"a CNAME", mismatch, a.cname("cname", "never.invalid")},
		{"a member of a group", mismatch, sim.Weighted(probe("routed"), "one", 0)},
		{"an empty name", notFound, probe("nothing")},
		{"a name with another type", notFound, a.text("plain", "x")},
		{"a name with a CNAME", notFound, probe("cname")},
		{"a group without that member", notFound, sim.Weighted(probe("routed"), "two", 0)},
	} {
		text := a.rejected(sim.Delete(c.probe))
		assert.Contains(t, text, c.want, c.situation)
		assert.NotContains(t, text, map[string]string{mismatch: notFound, notFound: mismatch}[c.want], c.situation)
	}
}

func createProvesAbsence(t *testing.T, a area) {
	plain, member := a.address("plain", "192.0.2.1"), sim.Weighted(a.address("routed", "192.0.2.1"), "one", 10)
	a.create(plain, member, a.cname("cname", "target.example.net"), a.alias("alias", "plain"))
	for _, c := range []struct {
		situation, want string
		set             sim.RecordSet
	}{
		{"the same set", exists, plain},
		{"other values", exists, a.address("plain", "192.0.2.2")},
		{"a plain set over an alias", exists, a.address("alias", "192.0.2.2")},
		{"the same member", exists, member},
		{"a CNAME beside an A", "conflicts with other records", a.cname("plain", "target.example.net")},
		{"an A beside a CNAME", "conflicting RRSet of type", a.address("cname", "192.0.2.1")},
		{"a TXT beside a CNAME", "conflicting RRSet of type", a.text("cname", "x")},
		{"simple beside weighted", "cannot be created", a.address("routed", "192.0.2.1")},
		{"weighted beside simple", "cannot be created", sim.Weighted(plain, "one", 10)},
		{"latency beside weighted", "cannot be created", sim.Latency(a.address("routed", "192.0.2.1"), "two", "us-east-1")},
	} {
		text := a.rejected(sim.Create(c.set))
		assert.Contains(t, text, c.want, c.situation)
		assert.Contains(t, text, *c.set.Name, c.situation)
	}
}

// If the CREATE of a simple CNAME lands, nothing was at its name.
func cnameNeedsEmptyName(t *testing.T, a area) {
	a.create(a.address("target", "192.0.2.1"))
	cname := a.cname("x", "target.example.net")
	for kind, held := range map[string]sim.RecordSet{
		"an A":           a.address("x", "192.0.2.1"),
		"an alias":       a.alias("x", "target"),
		"a TXT":          a.text("x", "x"),
		"an MX":          sim.Set(a.name("x"), "MX", 60, "10 mail.example.net"),
		"a delegation":   sim.Set(a.name("x"), "NS", 60, "ns.example.net"),
		"a routed A":     sim.Weighted(a.address("x", "192.0.2.1"), "one", 1),
		"a CNAME":        a.cname("x", "other.example.net"),
		"a routed CNAME": sim.Weighted(cname, "one", 1),
	} {
		a.create(held)
		assert.Contains(t, a.rejected(sim.Create(cname)), *cname.Name, kind)
		a.apply(sim.Delete(held))
	}
	a.create(cname)
}

// If the CREATE of a simple set lands, its name had no set of that type under any identifier.
func simpleExcludesRouted(t *testing.T, a area) {
	a.create(a.address("target", "192.0.2.1"))
	plain, alias := a.address("x", "192.0.2.1"), a.alias("x", "target")
	for policy, member := range map[string]sim.RecordSet{
		"weighted":       sim.Weighted(plain, "one", 1),
		"weighted alias": sim.Weighted(alias, "one", 1),
		"latency":        sim.Latency(plain, "one", "us-east-1"),
		"failover":       sim.Failover(plain, "one", "SECONDARY"),
		"geolocation":    sim.Geo(plain, "one", "JP"),
		"multivalue":     sim.MultiValue(plain, "one"),
	} {
		a.create(member)
		for _, simple := range []sim.RecordSet{plain, alias} {
			assert.Contains(t, a.rejected(sim.Create(simple)), "cannot be created", policy)
		}
		a.apply(sim.Delete(member))
	}
	a.create(plain)
}

// A claim is a plain set, so it cannot copy the role of a PRIMARY that has no health
// check. Nor does the DELETE of such a set tell whether there is one.
func primaryNeedsHealth(t *testing.T, a area) {
	const needsCheck = "A non-alias primary ResourceRecordSet must have an associated health check."
	for _, set := range []sim.RecordSet{a.address("x", "192.0.2.1"), a.text("x", "x")} {
		primary := sim.Failover(set, "one", "PRIMARY")
		assert.Contains(t, a.rejected(sim.Create(primary)), needsCheck)
		text := a.rejected(sim.Delete(primary))
		assert.Contains(t, text, needsCheck)
		assert.NotContains(t, text, notFound)
		a.create(sim.Failover(set, "two", "SECONDARY"))
	}

	a.create(a.address("target", "192.0.2.1"))
	alias := sim.Failover(a.alias("alias", "target"), "one", "PRIMARY")
	assert.Contains(t, a.rejected(sim.Create(alias)), "cannot be a primary without EvaluateTargetHealth")
	alias.AliasTarget.EvaluateTargetHealth = true
	a.create(alias)
}

func changesInSequence(t *testing.T, a area) {
	address, cname := a.address("app", "192.0.2.1"), a.cname("app", "target.example.net")
	a.create(address)
	a.rejected(sim.Create(cname), sim.Delete(address))
	a.apply(sim.Delete(address), sim.Create(cname))
	assert.Equal(t, cname, a.only())

	member := sim.Weighted(cname, "one", 10)
	a.apply(sim.Delete(cname), sim.Create(member))
	assert.Equal(t, member, a.only())
}

func listingOrder(t *testing.T, a area) {
	want := []sim.RecordSet{
		a.address("api-v2", "192.0.2.1"),
		a.address("api", "192.0.2.1"), sim.Set(a.name("api"), "AAAA", 60, "2001:db8::1"), a.text("api", "x"),
		a.address("x.api", "192.0.2.1"),
		a.address("api2", "192.0.2.1"),
	}
	a.create(want[5], want[3], want[0], want[4], want[2], want[1])
	assert.Equal(t, want, a.sets())

	for _, c := range []struct {
		label, typ string
		first      int
	}{{"api", "", 1}, {"api", "AAAA", 2}, {"api", "MX", 3}, {"absent.api", "TXT", 4}} {
		out, err := a.page(a.name(c.label), c.typ, "", 1)
		require.NoError(t, err)
		assert.Equal(t, want[c.first:c.first+1], out.ResourceRecordSets, "a listing from %s %s", c.label, c.typ)
	}
}

func cursors(t *testing.T, a area) {
	sets := []sim.RecordSet{a.address("*", "192.0.2.1"), a.address("a", "192.0.2.1"), a.text("b", "x")}
	for _, id := range []string{"one", "two", "three & a half"} {
		sets = append(sets, sim.Weighted(a.address("b", "192.0.2.1"), id, 1))
	}
	a.create(sets...)
	whole := a.sets()
	require.Len(t, whole, len(sets))
	for size := range int32(3) {
		paged, err := a.list(size + 1)
		require.NoError(t, err)
		assert.Equal(t, whole, paged, "pages of %d", size+1)
	}
}

func spelling(t *testing.T, a area) {
	a.create(a.address("*.MiXed", "192.0.2.1"))
	listed := a.address(`\052.mixed`, "192.0.2.1")
	assert.Equal(t, listed, a.only())
	assert.Contains(t, a.rejected(sim.Create(listed)), exists, "both spellings are one set")
}

// The sidecar finds the set at fault by these words.
func errorText(t *testing.T, a area) {
	plain, member := a.address("plain", "192.0.2.1"), sim.Weighted(a.address("routed", "192.0.2.1"), "one", 10)
	absent := a.text("absent", "x")
	a.create(plain, member)
	assert.Contains(t, a.rejected(sim.Create(plain)),
		"Tried to create resource record set [name='"+*plain.Name+"', type='A'] "+exists)
	assert.Contains(t, a.rejected(sim.Create(member)),
		"Tried to create resource record set [name='"+*member.Name+"', type='A', set-identifier='one'] "+exists)
	assert.Contains(t, a.rejected(sim.Delete(absent)),
		"Tried to delete resource record set [name='"+*absent.Name+"', type='TXT'] "+notFound)
	assert.Contains(t, a.rejected(sim.Delete(a.address("plain", "192.0.2.2"))),
		"Tried to delete resource record set [name='"+*plain.Name+"', type='A'] "+mismatch)
	assert.Contains(t, a.rejected(sim.Delete(plain), sim.Delete(plain)),
		"The request contains an invalid set of changes for a resource record set 'A "+*plain.Name+"'")
}
