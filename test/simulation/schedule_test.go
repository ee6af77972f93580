package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// The zones, by id. The private one has the name of the public one.
const (
	public  = "PUBLIC"
	private = "PRIVATE"
	child   = "CHILD"

	domain      = "example.com"
	childDomain = "sub.example.com"
	elbZone     = "Z35SXDOTRQ7X7K"
)

func apexOf(zone string) string {
	if zone == child {
		return childDomain
	}
	return domain
}

// schedule is all that happens in a run. It is plain data, so it can be shrunk.
type schedule struct {
	seed      uint64
	readings  sim.Readings
	maxErrors int // the most problems that a rejection lists, or 0
	naming    naming
	others    []naming // under which claims count too
	zones     []string // beside the public one
	clusters  []spec
	legacy    []legacy
	steps     []step
	rates     [faultKinds]float64
	// lastApproval, if not empty, is how every hold is approved once the run has settled.
	lastApproval action
	// incident, if not empty, is what the first cluster then wants, loses, and has undone.
	incident []wish
}

// spec is how a cluster is set up.
type spec struct {
	name, owner, id string
	inTree          bool
	modern          bool // its controller names an alias's claim a-, as v0.22 and later do
	dialect         int  // the number of its naming
	weighted        bool
	neverCache      bool
	ticking         bool // it rescans between syncs too, which is slow to simulate
	grace           time.Duration
	adopt           string
	takeFrom        string
	guard           thresholds
	kubernetes      bool // its sidecar can read its objects, and tell it from other clusters
	journal         bool
}

// thresholds are the flags of the deletion guard. The zero value leaves them at defaults that no run reaches.
type thresholds struct {
	names, percent      int
	window              time.Duration
	byZone, byNamespace bool
}

func (t thresholds) by() (words []string) {
	if t.byZone {
		words = append(words, "zone")
	}
	if t.byNamespace {
		words = append(words, "namespace")
	}
	return words
}

func (s spec) isGuarded() bool { return s.guard != thresholds{} && !s.inTree }

func (s spec) flags() []string {
	flags := []string{"--txt-owner-id=" + s.owner}
	add := func(on bool, flag string) {
		if on {
			flags = append(flags, flag)
		}
	}
	add(s.id != "", "--cluster-id="+s.id)
	add(s.weighted, "--cluster-weight=10")
	add(s.neverCache, "--invalidate-on-foreign=zone")
	add(s.grace > 0, "--delete-grace="+s.grace.String())
	add(s.adopt != "", "--adopt="+s.adopt)
	add(s.takeFrom != "", "--take-over-from="+s.takeFrom)
	add(s.guard.names > 0, fmt.Sprint("--deletion-guard-names=", s.guard.names))
	add(s.guard.percent > 0, fmt.Sprint("--deletion-guard-percent=", s.guard.percent))
	add(s.guard.window > 0, "--deletion-guard-window="+s.guard.window.String())
	add(len(s.guard.by()) > 0, "--deletion-guard-by="+strings.Join(s.guard.by(), ","))
	add(s.journal, "--journal=file:"+s.name)
	return flags
}

func (s spec) String() string {
	if s.kubernetes {
		s.kubernetes = false
		return s.String() + ", in Kubernetes"
	}
	switch {
	case s.inTree:
		return s.name + ": in-tree, then " + strings.Join(s.flags(), " ")
	case s.modern:
		return s.name + ": sidecar of v0.22 " + strings.Join(s.flags(), " ")
	}
	return s.name + ": sidecar of v0.21 " + strings.Join(s.flags(), " ")
}

// wish is what a cluster wants at one name. With no kind, it wants nothing there.
type wish struct {
	name     string
	kind     string // A, dual (an A and an AAAA), CNAME, alias (an A and an AAAA), MX or TXT
	value    int
	ttl      int64
	routing  string // weighted, latency or failover
	id       string
	takeFrom string
	onlyZone string // the one zone to write to
	// namespace is that of its object, if not the usual one.
	namespace string
	protect   bool
}

func (w wish) inNamespace() string { return cmp.Or(w.namespace, "shop") }

func (w wish) resource() string { return "ingress/" + w.inNamespace() + "/" + brief(w.name) }

func (w wish) String() string {
	if w.kind == "" {
		return "nothing at " + brief(w.name)
	}
	text := fmt.Sprintf("%s %s #%d", brief(w.name), w.kind, w.value)
	for _, extra := range [][2]string{{" ", w.routing}, {" id=", w.id}, {" taken from ", w.takeFrom}, {" only in ", w.onlyZone}, {" of ", w.namespace}} {
		if extra[1] != "" {
			text += extra[0] + extra[1]
		}
	}
	if w.protect {
		text += " protected"
	}
	if w.ttl != 0 {
		text += fmt.Sprintf(" ttl=%d", w.ttl)
	}
	return text
}

// targets returns the record types of a wish, each with its value.
func (w wish) targets() [][2]string {
	n := string(rune('0' + w.value))
	switch w.kind {
	case "A":
		return [][2]string{{"A", "192.0.2." + n}}
	case "dual":
		return [][2]string{{"A", "192.0.2." + n}, {"AAAA", "2001:db8::" + n}}
	case "CNAME":
		return [][2]string{{"CNAME", "host-" + n + ".example.org"}}
	case "alias":
		return [][2]string{{"CNAME", "lb-" + n + ".us-east-1.elb.amazonaws.com"}}
	case "MX":
		return [][2]string{{"MX", "10 mail-" + n + ".example.org"}}
	case "TXT":
		return [][2]string{{"TXT", `"text-` + n + `"`}}
	}
	return nil
}

// Only one member of a latency group may name a region.
var regions = map[string]string{"blue": "us-east-1", "green": "eu-west-1"}

// Only one member of a failover pair may have a role. The primary has a health check.
var roles = map[string]string{"blue": "PRIMARY", "green": "SECONDARY"}

const healthCheck = "11111111-2222-4333-8444-555555555555"

// endpoints returns what a source would. Only webhook/* properties reach a webhook.
func (w wish) endpoints(inTree bool) []*endpoint.Endpoint {
	aws := "webhook/aws-"
	if inTree {
		aws = "aws/"
	}
	options := []string{"resource=" + w.resource(), "id=" + w.id, fmt.Sprint("ttl=", w.ttl)}
	switch w.routing {
	case "weighted":
		options = append(options, aws+"weight=10")
	case "latency":
		options = append(options, aws+"region="+regions[w.id])
	case "failover":
		if options = append(options, aws+"failover="+roles[w.id]); roles[w.id] == "PRIMARY" {
			options = append(options, aws+"health-check-id="+healthCheck)
		}
	}
	if w.takeFrom != "" && !inTree {
		options = append(options, "webhook/take-over-from="+w.takeFrom)
	}
	if w.onlyZone != "" && !inTree {
		options = append(options, aws+"hosted-zone-id="+w.onlyZone)
	}
	if w.protect && !inTree {
		options = append(options, "webhook/protect=true")
	}
	var out []*endpoint.Endpoint
	for _, t := range w.targets() {
		out = append(out, harness.Endpoint(w.name, t[0], t[1], options...))
	}
	return out
}

// by returns the wish with the routing that the cluster's flags add.
func (w wish) by(of spec) wish {
	if of.weighted && !of.inTree && w.routing == "" && w.kind != "MX" && w.kind != "TXT" {
		if w.routing, w.id = "weighted", of.owner; of.id != "" {
			w.id = of.id
		}
	}
	return w
}

// sets returns what should be stored for a wish of the given cluster.
func (w wish) sets(of spec) []sim.RecordSet {
	if w = w.by(of); w.ttl == 0 {
		w.ttl = 300
	}
	var out []sim.RecordSet
	for _, t := range w.targets() {
		if w.kind == "alias" {
			out = append(out, sim.Alias(w.name, "A", t[1], elbZone, true), sim.Alias(w.name, "AAAA", t[1], elbZone, true))
		} else {
			out = append(out, sim.Set(w.name, t[0], w.ttl, t[1]))
		}
	}
	for i, s := range out {
		switch w.routing {
		case "weighted":
			out[i] = sim.Weighted(s, w.id, 10)
		case "latency":
			out[i] = sim.Latency(s, w.id, regions[w.id])
		case "failover":
			if out[i] = sim.Failover(s, w.id, roles[w.id]); roles[w.id] == "PRIMARY" {
				out[i].HealthCheckId = new(healthCheck)
			}
		}
	}
	return out
}

// legacy is a record that is there before the run, with claims as an older external-dns wrote them.
type legacy struct {
	wish
	owner          string
	dialect        int // the number of the claims' naming
	typed, untyped bool
	orphan         bool // only the claims are left
	// modern gives an alias the typed claims a- and aaaa-, as v0.22 and later do. cname adds the cname- claim from before.
	modern, cname bool
	// leftover, if not empty, is the owner in the claims that are older than the typed ones.
	leftover string
}

// claims returns the type in the name, and the owner, of each claim that a set has.
func (l legacy) claims(s sim.RecordSet) (out [][2]string) {
	add := func(on bool, kind, owner string) {
		if on {
			out = append(out, [2]string{kind, owner})
		}
	}
	alias, earlier := s.AliasTarget != nil, cmp.Or(l.leftover, l.owner)
	add(l.typed && (!alias || l.modern), string(s.Type), l.owner)
	add(l.typed && alias && !l.modern, "CNAME", l.owner)
	add(l.typed && alias && l.modern && l.cname, "CNAME", earlier)
	add(l.untyped, "", earlier)
	return out
}

type action string

const (
	doWish    action = "wants"
	doSync    action = "syncs"
	doCrash   action = "crashes"
	doUpgrade action = "is upgraded" // from in-tree to the sidecar, or from v0.21 to v0.22
	doCommand action = "runs"
	doRebuild action = "is rebuilt" // with the same objects and settings, and another identity
	doRename  action = "is renamed" // a sidecar is rolled out with the next naming
	doOutage  action = "cannot write"

	doApproveAll    action = "approves every hold"
	doApproveOne    action = "approves one hold"
	doApproveByFlag action = "restarts with --approve-deletes"

	handWrite       action = "writes"
	handReplace     action = "deletes the claims, and writes"
	handRemake      action = "remakes" // creates the record, if there is none, and leaves the claims alone
	handDropRecords action = "deletes the records of"
	handDropClaims  action = "deletes the claims of"
	handDropBoth    action = "deletes the records and claims of"
)

// step is an event in a cluster or, if it has a zone, a hand edit.
type step struct {
	at      time.Duration
	cluster string
	zone    string
	do      action
	wish    wish
	fate    fate // of the object, if the wish is for nothing
	command command
	outage  outage
}

// zonesOf returns the zones that a wish belongs in: the nearest public one, and the private one.
func (s *schedule) zonesOf(w wish) []string {
	if w.onlyZone != "" {
		return []string{w.onlyZone}
	}
	zones := []string{public}
	if slices.Contains(s.zones, child) && inZone(w.name, childDomain) {
		zones[0] = child
	}
	if slices.Contains(s.zones, private) {
		zones = append(zones, private)
	}
	return zones
}

func (s *schedule) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "zones: %v\n", append([]string{public}, s.zones...))
	if flags := s.naming.flags(); len(flags) > 0 {
		fmt.Fprintf(&out, "naming: %v\n", flags)
	}
	for _, c := range s.clusters {
		if len(s.others) > 0 {
			fmt.Fprintf(&out, "naming of %s: %v\n", c.name, s.namingOf(c).flags())
		}
	}
	if names := s.readings.Names(); len(names) > 0 {
		fmt.Fprintf(&out, "readings: %v\n", names)
	}
	if s.maxErrors > 0 {
		fmt.Fprintf(&out, "errors listed: %d\n", s.maxErrors)
	}
	for _, c := range s.clusters {
		fmt.Fprintln(&out, c)
	}
	if s.lastApproval != "" {
		fmt.Fprintf(&out, "in the end, each %s\n", s.lastApproval)
	}
	return out.String()
}
