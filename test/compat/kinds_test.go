//go:build compat

package compat

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	appName = "app.example.com"
	txtName = "text.example.com"
	aesKey  = "0123456789abcdef0123456789abcdef"
)

// kind is one kind of stored claim, and how a binary comes to write it.
type kind struct {
	name string
	// owner is blue unless it is set. cluster is the --cluster-id.
	owner, cluster string
	flags          []string
	key, prefix    string
	record         shape
	// write stores the claim. If it is nil, the owner wants the record.
	write func(w *world, tr *tree, k kind)
	// pending and released are what the claim says beyond its owner.
	pending, released bool
	// stored is a pattern that every claim must match, so that a kind tests what its name says.
	stored string
	// full is set if the first release must fill the claim's 255 bytes.
	full bool
	// extraClaims is how many more claims than records are expected.
	extraClaims int
}

// shape is a record, with a target to start from and another to be updated to.
type shape struct {
	name, recordType, first, second string
	options                         []string
	sets                            int
}

func address(name string, options ...string) shape {
	return shape{name, "A", "192.0.2.1", "192.0.2.2", options, 1}
}

func aliasPair(name string) shape {
	return shape{name, "CNAME", "one-1.us-east-1.elb.amazonaws.com", "two-2.us-east-1.elb.amazonaws.com", nil, 2}
}

func (s shape) at(target string) *endpoint.Endpoint {
	return harness.Endpoint(s.name, s.recordType, target, append([]string{"resource=ingress/shop/app"}, s.options...)...)
}

// longResource does not fit in a claim, even compressed.
const longResource = "resource=ingress/shop/" +
	"q7w1zk4m9xv2p8rj5tn3bh6yc0dfglsae1u4io7z2k9m5xq8w3vp6r0jt4nb7hy1cd5fg8ls2ae6ui9o3zk0m7xw4qv1pr8j2tn5b" +
	"h9yc3df6gl0sa4eu7io1z5k8mx2qw6v9p3rj7t0nb4hy8cd1fg5ls9ae2ui6o0z3km7x1wq5v8pr2j6tn9b3hy7c0df4gl8sa1eu5"

var kinds = []kind{
	{name: "plain", record: address(appName), stored: `^a-app\..*owner=blue,external-dns/resource=ingress/shop/app,`},
	{name: "CNAME", record: shape{appName, "CNAME", "one.example.org", "two.example.org", nil, 1}, stored: `^cname-app\.`},
	{name: "TXT", record: shape{txtName, "TXT", `"one"`, `"two"`, nil, 1}, stored: `^txt-text\.`},
	{name: "wildcard with a prefix", prefix: "own.", record: address("*.example.com"), stored: `^own\.a-`},
	{name: "cluster id", cluster: "one", record: address(appName), stored: "cluster=one,"},
	{name: "alias pair", record: aliasPair(appName), stored: `^(a|aaaa|cname)-app\.`},
	{name: "encrypted", key: aesKey, record: address(appName), stored: ciphertext},
	{name: "encrypted alias pair with a cluster id", key: aesKey, cluster: "one", record: aliasPair(appName), stored: ciphertext},

	{name: "fallback at the apex", record: address("example.com"), stored: "^_claim-a-"},
	{name: "fallback of an alias pair", record: aliasPair("example.com"), stored: "^_claim-"},
	{name: "fallback of a long name", record: address(strings.Repeat("x", 63) + ".example.com"), stored: "^_claim-a-"},

	{name: "weighted", record: address(appName, "id=east", "aws/weight=10"), stored: "id=east weighted=10"},
	{name: "weighted by cluster", cluster: "one", flags: []string{"--cluster-weight=5"}, record: address(appName), stored: "id=one weighted=5"},
	{name: "weighted alias pair", cluster: "one", flags: []string{"--cluster-weight=0"}, record: aliasPair(appName), stored: "id=one weighted=0"},

	{name: "full", cluster: "one", record: address(appName, longResource), stored: "resource=ingress/shop/q7w1", full: true},
	{name: "full and weighted", cluster: "one", flags: []string{"--cluster-weight=5"}, record: address(appName, longResource), stored: "weighted=5", full: true},
	{name: "full and encrypted", key: aesKey, record: address(appName, longResource), stored: ciphertext, full: true},
	// Nothing in this one can be shortened to make room.
	{name: "full of ids", owner: strings.Repeat("o", 128), cluster: strings.Repeat("c", 33), record: address(appName), stored: "cluster=c{33},.*owner=o{128},", full: true},

	{name: "released", record: address(appName), write: release, released: true, stored: "released=2"},
	{name: "released alias pair with a cluster id", cluster: "one", record: aliasPair(appName), write: release, released: true, stored: "released=2"},
	{name: "released, full and encrypted", key: aesKey, record: address(appName, longResource), write: release, released: true, stored: ciphertext, full: true},

	{name: "pending after transfer", record: address(appName), write: transfer, pending: true, stored: "cluster=pending,"},
	{name: "pending after adopt", record: address(appName), write: adopt, pending: true, stored: "cluster=pending,"},
	{name: "pending alias pair with a cluster id", cluster: "one", record: aliasPair(appName), write: transfer, pending: true, stored: "cluster=pending,"},
	{name: "pending and encrypted", key: aesKey, record: address(appName), write: transfer, pending: true, stored: ciphertext},

	{name: "just adopted", record: address(appName), write: adoptInSync, stored: "owner=blue,"},
	{name: "just healed", record: address(appName), write: heal, stored: "owner=blue,"},
}

const ciphertext = `"[A-Za-z0-9+/=]{100,}"`

func (k kind) ownerID() string { return cmp.Or(k.owner, "blue") }

// start runs a tree's binary as the owner.
func (k kind) start(w *world, tr *tree, flags ...string) *cluster {
	w.t.Helper()
	return w.start(tr, k.ownerID(), slices.Concat([]string{"--cluster-id=" + k.cluster}, k.flags, flags)...)
}

// stores holds a *store for each tree and kind, so that a binary writes each kind once.
var stores sync.Map

type store struct {
	sync.Mutex
	sets []sim.RecordSet
}

// storedBy returns a zone that holds a claim of this kind, as a tree's binary left it.
func (k kind) storedBy(t *testing.T, tr *tree) *world {
	t.Helper()
	found, _ := stores.LoadOrStore(tr.name+" "+k.name, &store{})
	s := found.(*store)
	s.Lock()
	defer s.Unlock()
	if s.sets == nil {
		s.sets = k.writtenBy(t, tr)
	}
	w := k.newWorld(t)
	w.Put(w.zone, s.sets...)
	w.Reset()
	return w
}

func (k kind) newWorld(t *testing.T) *world {
	w := newWorld(t)
	w.key, w.prefix = k.key, k.prefix
	return w
}

// writtenBy has a tree's binary write a claim of this kind, and returns the sets that it leaves.
func (k kind) writtenBy(t *testing.T, tr *tree) []sim.RecordSet {
	t.Helper()
	w := k.newWorld(t)
	if k.write == nil {
		k.write = create
	}
	k.write(w, tr, k)
	records, claims := w.sets()
	require.Len(t, records, k.record.sets)
	require.Len(t, claims, k.record.sets)
	for _, claim := range claims {
		require.Regexp(t, k.stored, sim.Format(claim))
		switch size := len(strings.Trim(sim.Values(claim)[0], `"`)); {
		case !k.full || tr != releases[0]:
		case k.key == "":
			require.Equal(t, 255, size)
		default:
			require.Greater(t, size, 240) // ciphertext grows in steps
		}
	}
	return slices.Concat(records, claims)
}

func create(w *world, tr *tree, k kind) {
	c := k.start(w, tr)
	c.settle(k.record.at(k.record.first))
	c.stop()
}

func release(w *world, tr *tree, k kind) { releaseFor("24h", w, tr, k) }

func releaseFor(grace string, w *world, tr *tree, k kind) {
	c := k.start(w, tr, "--delete-grace="+grace)
	c.settle(k.record.at(k.record.first))
	c.sync()
	c.stop()
}

func transfer(w *world, tr *tree, k kind) {
	create(w, tr, kind{owner: "red", record: k.record})
	w.repair(tr, "transfer", "--from=red", "--txt-owner-id="+k.ownerID(), k.record.name)
}

func byHand(w *world, k kind) {
	w.Put(w.zone, sim.Set(k.record.name, k.record.recordType, 300, k.record.first))
}

func adopt(w *world, tr *tree, k kind) {
	byHand(w, k)
	w.repair(tr, "adopt", "--txt-owner-id="+k.ownerID(), k.record.name)
}

func adoptInSync(w *world, tr *tree, k kind) {
	byHand(w, k)
	stopOnceClaimed(w, k.start(w, tr, "--adopt=matching"), k)
}

func heal(w *world, tr *tree, k kind) {
	c := k.start(w, tr)
	c.settle(k.record.at(k.record.first))
	_, claims := w.sets()
	w.Remove(w.zone, claims...)
	stopOnceClaimed(w, c, k)
}

// stopOnceClaimed leaves the claim as it was first written, before a later sync can confirm it.
func stopOnceClaimed(w *world, c *cluster, k kind) {
	_ = c.Await("a claim", func() bool { // the caller counts the claims
		c.sync(k.record.at(k.record.first))
		_, claims := w.sets()
		return len(claims) > 0
	})
	c.stop()
}
