package simulation

// This file is the checker's own reading of docs/design/claims.md. It must not use the
// sidecar's packages, or it would share their mistakes.

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

type key struct{ name, kind, id string }

func plainName(name string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(name), "."), `\052`, "*")
}

func keyOf(s sim.RecordSet) key {
	return key{plainName(*s.Name), string(s.Type), aws.ToString(s.SetIdentifier)}
}

func brief(name string) string { return strings.TrimSuffix(name, "."+domain) }

func (k key) String() string { return strings.TrimSpace(brief(k.name) + " " + k.kind + " " + k.id) }

func (k key) compare(o key) int {
	return cmp.Or(cmp.Compare(k.name, o.name), cmp.Compare(k.kind, o.kind), cmp.Compare(k.id, o.id))
}

func sortedKeys[V any](m map[key]V) []key { return slices.SortedFunc(maps.Keys(m), key.compare) }

func inZone(name, apex string) bool { return name == apex || strings.HasSuffix(name, "."+apex) }

type naming struct{ prefix, suffix, wildcard string }

func (n naming) flags() (flags []string) {
	for _, f := range [][2]string{{"--txt-prefix=", n.prefix}, {"--txt-suffix=", n.suffix}, {"--txt-wildcard-replacement=", n.wildcard}} {
		if f[1] != "" {
			flags = append(flags, f[0]+f[1])
		}
	}
	return flags
}

// claimName returns the standard name of a claim. With no type, it is the old untyped one.
func (n naming) claimName(name, kind string) string {
	const template = "%{record_type}"
	first, rest, _ := strings.Cut(name, ".")
	if first == "*" && n.wildcard != "" {
		first = n.wildcard
	}
	if kind = strings.ToLower(kind); kind != "" && !strings.Contains(n.prefix+n.suffix, template) {
		first = kind + "-" + first
	}
	return strings.ReplaceAll(n.prefix+first+n.suffix, template, kind) + "." + rest
}

// claim is one ownership value, and the TXT set that holds it.
type claim struct {
	zone                     string
	at                       key
	text                     string
	owner, cluster, revision string
	digest                   string
	lends                    bool
	tentative                bool
	released                 time.Time
	protected, pinned, both  bool
	restored                 bool // the pin is that of an undo
	autoID, resource         string
	hold, namespace          string
}

func parseClaim(zone string, at key, text string) (claim, bool) {
	c := claim{zone: zone, at: at, text: text}
	labels, ok := strings.CutPrefix(strings.Trim(text, `"`), "heritage=external-dns,")
	for label := range strings.SplitSeq(labels, ",") {
		switch name, value, _ := strings.Cut(strings.TrimPrefix(label, "external-dns/"), "="); name {
		case "owner":
			c.owner = value
		case "cluster":
			c.cluster = value
		case "revision":
			var rest string
			c.revision, rest, _ = strings.Cut(value, ".")
			c.revision, c.autoID, _ = strings.Cut(c.revision, "-")
			c.autoID, _, _ = strings.Cut(c.autoID, "-") // a former id may follow
			rest, c.hold, _ = strings.Cut(rest, ".")
			c.hold, _, _ = strings.Cut(c.hold, ".") // a former weight may follow
			c.digest, c.tentative, c.lends = strings.TrimRight(rest, "DSLTPNBU"), strings.Contains(rest, "T"), strings.Contains(rest, "L")
			c.protected, c.pinned, c.both = strings.Contains(rest, "P"), strings.Contains(rest, "N"), strings.Contains(rest, "B")
			c.restored = strings.Contains(rest, "U")
		case "resource":
			c.resource = value
			_, object, _ := strings.Cut(value, "/")
			c.namespace, _, _ = strings.Cut(object, "/")
		case "released":
			c.released, _ = time.Parse(time.RFC3339, value)
		}
	}
	return c, ok
}

// isFor reports whether the claim may have been written for the record.
func (c claim) isFor(r record) bool { return c.digest == "" || c.digest == r.digest }

func (c claim) lacksDigest() bool { return c.digest == "" }

func (c claim) agrees(o claim) bool {
	return c.owner == o.owner && (c.unstamped() || o.unstamped() || c.cluster == o.cluster)
}

func oneHolder(claims []claim) bool {
	return every(claims, func(c claim) bool { return every(claims, c.agrees) })
}

// isEdited reports whether a record has claims, and all were written for another.
func isEdited(r record, claims []claim) bool {
	return len(claims) > 0 && every(claims, func(c claim) bool { return !c.isFor(r) })
}

func (c claim) unstamped() bool { return c.cluster == "" || c.cluster == "pending" }

func (c claim) holder() string {
	if c.unstamped() {
		return c.owner
	}
	return c.owner + "/" + c.cluster
}

// owns reports whether the claim is in the cluster's name. The in-tree provider knows only owner ids.
func (s spec) owns(c claim) bool {
	return c.owner == s.owner && (s.inTree || c.unstamped() || c.cluster == s.id)
}

// holds reports whether a record with these claims is the cluster's.
func (s spec) holds(claims []claim) bool { return len(claims) > 0 && every(claims, s.owns) }

func every[T any](items []T, f func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !f(item) })
}

func those[T any](items []T, f func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !f(item) })
}

func holders(claims []claim) string {
	var names []string
	for _, c := range claims {
		names = append(names, c.holder())
	}
	slices.Sort(names)
	return cmp.Or(strings.Join(slices.Compact(names), " and "), "nobody")
}

// record is a set that serves traffic, less any claims among its values.
type record struct {
	data   string // the values, or the alias target
	ttl    int64
	route  string
	check  string // its health check
	alias  bool
	digest string
}

func recordOf(s sim.RecordSet, values []string) record {
	slices.Sort(values)
	r := record{data: strings.Join(values, " "), ttl: aws.ToInt64(s.TTL), route: string(s.Region) + string(s.Failover)}
	if s.AliasTarget != nil {
		r.data, r.alias = *s.AliasTarget.DNSName, true
	}
	if r.data = strings.TrimSuffix(r.data, "."); s.Weight != nil {
		r.route = fmt.Sprint("weight=", *s.Weight)
	}
	r.check = aws.ToString(s.HealthCheckId)
	r.digest = digestOf(s, r)
	return r
}

// digestOf knows only the sets that schedules have, each with one value.
func digestOf(s sim.RecordSet, r record) string {
	policy, rest := "", fmt.Sprint(r.ttl, "\n", r.data)
	switch {
	case s.Weight != nil:
		policy = "weighted"
	case s.Region != "":
		policy = "latency"
	case s.Failover != "":
		policy = "failover"
	}
	if r.alias {
		rest = fmt.Sprint("alias\n", r.data, "\n", s.AliasTarget.EvaluateTargetHealth)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%d\n0\n%s\n%s\n\n\n\n\n\n\n\n\n%s", r.check, policy, aws.ToInt64(s.Weight), s.Region, s.Failover, rest))
	return strings.ToLower(base32.HexEncoding.EncodeToString(sum[:5]))
}

// state is one version of a zone.
type state struct {
	zone     string
	since    time.Time
	snapshot *sim.Snapshot
	namings  []naming
	records  map[key]record
	claims   map[key][]claim
}

func stateOf(zone string, snapshot *sim.Snapshot, namings ...naming) *state {
	z := &state{zone: zone, since: time.Now(), snapshot: snapshot, namings: namings, records: map[key]record{}, claims: map[key][]claim{}}
	for _, s := range snapshot.Sets() {
		if s.Type == "SOA" || s.Type == "NS" {
			continue
		}
		k := keyOf(s)
		values := slices.DeleteFunc(sim.Values(s), func(text string) bool {
			c, ok := parseClaim(zone, k, text)
			if ok {
				z.claims[k] = append(z.claims[k], c)
			}
			return ok
		})
		if len(values) > 0 || s.AliasTarget != nil {
			z.records[k] = recordOf(s, values)
		}
	}
	return z
}

func (z *state) has(c claim) bool { return slices.Contains(z.claims[c.at], c) }

// under returns the claims of a set identifier that have one of the names.
func (z *state) under(names []string, id string) (claims []claim) {
	for _, name := range names {
		claims = append(claims, z.claims[key{name, "TXT", id}]...)
	}
	return claims
}

// standardNames returns the standard name of a claim under each naming.
func (z *state) standardNames(name, kind string) (names []string) {
	for _, n := range z.namings {
		names = append(names, n.claimName(name, kind))
	}
	return names
}

// standard returns the claims under the standard names of the given type.
func (z *state) standard(k key, kind string) []claim {
	return z.under(z.standardNames(k.name, kind), k.id)
}

// ownNames returns, sorted, the names of the claims that have the record's own type: the standard ones, or the fallback.
func (z *state) ownNames(k key) []string {
	names := z.standardNames(k.name, k.kind)
	for i, name := range names {
		if !inZone(name, apexOf(z.zone)) {
			names[i] = z.fallbackName(k.kind, k.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (z *state) isOwnName(claimName string, k key) bool {
	return slices.Contains(z.ownNames(k), claimName)
}

func (z *state) fallbackName(kind, hashed string) string {
	sum := sha256.Sum256([]byte(hashed))
	return fmt.Sprintf("_claim-%s-%x.%s", strings.ToLower(kind), sum[:8], apexOf(z.zone))
}

// ranks returns the claims in the zone that cover a record: those named for it, and those that it may share.
func (z *state) ranks(k key) (typed, shared []claim) {
	r, exists := z.records[k]
	if !exists {
		return nil, nil
	}
	typed = z.under(z.ownNames(k), k.id)
	if r.alias && k.kind == "A" {
		typed = append(typed, z.standard(k, "CNAME")...)
	}
	if r.route == "PRIMARY" || r.route == "SECONDARY" {
		typed = append(typed, z.claims[key{z.fallbackName(k.kind, k.name+" "+k.id), "TXT", k.id}]...)
	}
	if a := z.records[key{k.name, "A", k.id}]; k.kind == "AAAA" && every(typed, func(c claim) bool { return c.tentative }) && r.alias && a.alias && a.data == r.data {
		shared = those(z.standard(k, "CNAME"), func(c claim) bool { return c.lacksDigest() || c.lends })
	}
	if k.kind != "TXT" && k.kind != "AAAA" {
		shared = z.standard(k, "")
	}
	counts := func(c claim) bool { return !c.tentative || c.isFor(r) }
	return those(typed, counts), those(shared, counts)
}

// covering returns the claims in the zone that decide whose a record is, the most specific first.
func (z *state) covering(k key) []claim {
	typed, shared := z.ranks(k)
	if len(typed) == 0 {
		return shared
	}
	prefer := func(better func(claim) bool) {
		if best := those(typed, better); len(best) > 0 {
			typed = best
		}
	}
	if !slices.ContainsFunc(typed, claim.lacksDigest) {
		prefer(func(c claim) bool { return c.isFor(z.records[k]) })
	}
	if aaaa := those(z.under(z.ownNames(key{k.name, "AAAA", k.id}), k.id), func(c claim) bool { return !c.tentative }); k.kind == "A" && z.records[k].alias && !oneHolder(typed) && len(aaaa) > 0 {
		prefer(aaaa[0].agrees)
	}
	return typed
}

// coveringWith is covering, or for a child zone's apex that has no claim, those in the parent.
func (z *state) coveringWith(parent *state, k key) []claim {
	claims := z.covering(k)
	if r, exists := z.records[k]; exists && len(claims) == 0 && z.zone == child && k.name == childDomain {
		if claims = slices.Clone(parent.standard(k, k.kind)); r.alias && k.kind == "A" {
			claims = append(claims, parent.standard(k, "CNAME")...)
		}
	}
	return claims
}

// isOrphan reports whether a claim covers no record of its own zone.
func (z *state) isOrphan(c claim) bool {
	for k := range z.records {
		if typed, shared := z.ranks(k); slices.Contains(typed, c) || slices.Contains(shared, c) {
			return false
		}
	}
	return true
}

// mayName reports whether a TXT set of this name can hold a claim for a record at the given name.
func (z *state) mayName(claimName, name string) bool {
	return slices.Contains(z.standardNames(name, ""), claimName) || slices.ContainsFunc([]string{"A", "AAAA", "CNAME", "MX", "TXT"}, func(kind string) bool {
		return z.isOwnName(claimName, key{name: name, kind: kind}) || strings.HasPrefix(claimName, "_claim-") && claimName == z.fallbackName(kind, name+" blue")
	})
}
