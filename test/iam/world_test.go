package iam

import (
	"errors"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestMain(m *testing.M) {
	harness.Isolate()
	defer process.RemoveBuild()
	m.Run()
}

// The names that docs/iam.md uses.
const (
	zoneID  = "Z0123456789EXAMPLE"
	podRole = "arn:aws:iam::111111111111:role/external-dns"
	dnsRole = "arn:aws:iam::222222222222:role/dns"
)

// policies are the JSON blocks of docs/iam.md.
type policies struct{ sidecar, readOnly, tags, checks, limited, pod, trust string }

var jsonBlock = regexp.MustCompile("(?s)```json\n(.*?)```")

func documented(t *testing.T) (p policies) {
	page, err := os.ReadFile("../../docs/iam.md")
	require.NoError(t, err)
	places := map[string][]*string{
		"The sidecar": {&p.sidecar}, "Reading only": {&p.readOnly}, "Choosing zones by tag": {&p.tags},
		"Health checks": {&p.checks}, "Limiting names and types": {&p.limited}, "Other accounts": {&p.pod, &p.trust},
	}
	for section := range strings.SplitSeq(string(page), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		blocks := jsonBlock.FindAllStringSubmatch(section, -1)
		require.Len(t, blocks, len(places[heading]), "each policy under %q needs a test", heading)
		for i, block := range blocks {
			*places[heading][i] = block[1]
		}
		delete(places, heading)
	}
	require.Empty(t, places)
	return p
}

// without takes a part out of a policy.
func without(t *testing.T, policy, part string) string {
	require.Contains(t, policy, part)
	return strings.Replace(policy, part, "", 1)
}

// world is the documented zone, and a pod that may do nothing yet.
type world struct {
	*sim.Sim
	*sim.IAM
	t   *testing.T
	env []string
	// domain is the part of the zone that the pod is to manage.
	domain string
}

func newWorld(t *testing.T, zone ...sim.ZoneOption) *world {
	w := &world{Sim: sim.New(sim.Options{}), t: t, domain: "example.com"}
	w.AddZone("example.com", append(zone, sim.ID(zoneID))...)
	w.IAM = w.EnforceIAM()
	server := httptest.NewServer(w.HandlerFor(podRole))
	t.Cleanup(server.Close)
	w.env = append(harness.AWSEnv(server.URL, "pod"), "EXTERNAL_DNS_AWS_REQUESTS_PER_SECOND=1000", "EXTERNAL_DNS_TXT_OWNER_ID=blue",
		"EXTERNAL_DNS_JOURNAL=file:"+filepath.Join(t.TempDir(), "journal"))
	// Until a sidecar runs, a command finds none at an address that is ours.
	w.set("LISTEN_ADDRESS", strings.TrimPrefix(server.URL, "http://"))
	return w
}

func (w *world) set(variable, value string) {
	w.env = append(w.env, "EXTERNAL_DNS_"+variable+"="+value)
}

func (w *world) attach(actor string, documents ...string) {
	for _, document := range documents {
		require.NoError(w.t, w.Attach(actor, document))
	}
}

// run runs a command as in the pod, demands its exit code, and returns what it printed.
func (w *world) run(code int, args ...string) string {
	w.t.Helper()
	binary, err := process.Build()
	require.NoError(w.t, err)
	p, err := process.Start(binary, w.env, args...)
	require.NoError(w.t, err)
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](p.Wait()); ok {
		got = exit.ExitCode()
	}
	require.Equal(w.t, code, got, "%s\n%s\n%s", args, p.Log(), w.Denials())
	return p.Log()
}

// cluster is a controller and its sidecar.
type cluster struct {
	*harness.Controller
	*process.Sidecar
	w *world
}

// start starts a sidecar, and points later commands at it.
func (w *world) start(flags ...string) cluster {
	w.t.Helper()
	sidecar, err := process.StartSidecar(w.env, append(flags, "--listen-address=127.0.0.1:0")...)
	require.NoError(w.t, err)
	w.t.Cleanup(sidecar.Kill)
	w.set("LISTEN_ADDRESS", sidecar.Address)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: sidecar.Address})
	controller, err := harness.NewController(harness.ControllerConfig("blue"), &harness.Webhook{Handler: proxy})
	require.NoError(w.t, err)
	return cluster{controller, sidecar, w}
}

// syncUntil syncs until the zone is as a check wants it. Any denial ends the test.
func (c cluster) syncUntil(check func(*assert.CollectT), wanted ...*endpoint.Endpoint) {
	c.w.t.Helper()
	require.EventuallyWithT(c.w.t, func(t *assert.CollectT) {
		_, _ = c.Sync(c.w.t.Context(), wanted...) // a hold or a pin makes it fail
		if len(c.w.Denials()) == 0 {
			check(t)
		}
	}, process.Patience, 20*time.Millisecond)
	require.Empty(c.w.t, c.w.Denials())
}

// reaches syncs until the zone holds exactly these sets.
func (c cluster) reaches(sets []string, wanted ...*endpoint.Endpoint) {
	c.w.t.Helper()
	c.syncUntil(func(t *assert.CollectT) { assert.ElementsMatch(t, sets, c.w.contents()) }, wanted...)
}

func (w *world) name(label string) string { return strings.TrimPrefix(label+"."+w.domain, "@.") }

func (w *world) want(label, recordType, target string, options ...string) *endpoint.Endpoint {
	return harness.Endpoint(w.name(label), recordType, target, options...)
}

func (w *world) address(label string) sim.RecordSet { return sim.Set(w.name(label), "A", 300, ip1) }

func (w *world) claim(label, owner string) sim.RecordSet {
	return sim.Set(w.name(label), "TXT", 300, `"heritage=external-dns,external-dns/owner=`+owner+`"`)
}

var ownerLabel = regexp.MustCompile(`external-dns/owner=(\w+)`)

// contents spells a record like "app A 192.0.2.1", and a claim like "claim of blue".
func (w *world) contents() (sets []string) {
	for _, s := range w.Sets(zoneID) {
		label := strings.TrimSuffix(strings.ReplaceAll(*s.Name, `\052`, "*"), "."+w.domain+".")
		if label == w.domain+"." {
			label = "@"
		}
		data := strings.Join(sim.Values(s), " ")
		if s.AliasTarget != nil {
			data = strings.TrimSuffix(*s.AliasTarget.DNSName, ".")
		}
		switch owner := ownerLabel.FindStringSubmatch(data); {
		case owner != nil:
			sets = append(sets, "claim of "+owner[1])
		case s.Type != "NS" && s.Type != "SOA":
			sets = append(sets, label+" "+string(s.Type)+" "+data)
		}
	}
	return sets
}

// ownedBy returns the records, and a claim for each.
func ownedBy(owner string, records ...string) []string {
	return append(records, slices.Repeat([]string{"claim of " + owner}, len(records))...)
}
