package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

var histories = flag.Int("histories", 30, "how many random histories the caches are compared on")

// TestSoakTheCachesAgreeWithANaiveTwin compares, after each step of a random history, all that
// the provider makes of a request with what it makes of it when nothing is kept from earlier ones.
func TestSoakTheCachesAgreeWithANaiveTwin(t *testing.T) {
	const steps = 100
	for seed := range *histories {
		run(t, fmt.Sprint(seed), func(t *testing.T) {
			h := newHistory(t, uint64(seed))
			for range steps {
				h.step()
				if h.IntN(4) > 0 { // otherwise changes pile up
					h.compare()
				}
			}
		})
	}
}

// TestTheCachesAgreeInRareCases has what random histories seldom reach. Each case returns its last change.
func TestTheCachesAgreeInRareCases(t *testing.T) {
	claim := func(name, labels string) sim.RecordSet {
		return sim.Set(name+".example.com", "TXT", 300, `"heritage=external-dns,external-dns/owner=`+labels+`"`)
	}
	for name, c := range map[string]struct {
		flag  string
		stage func(h *history, zone string) func()
	}{
		"another reason why an object cannot be read": {stage: func(h *history, _ string) func() {
			h.wanted[""], h.objects["ingress/one/x"] = ep("app", "A", ip, "id=1", "resource=ingress/one/x"), "timeout"
			return func() { h.objects["ingress/one/x"] = "forbidden" }
		}},
		"a claim in the parent zone": {stage: func(h *history, zone string) func() {
			h.aws.Put(h.aws.AddZone("sub.example.com"), owned("sub", "")...)
			return func() { h.aws.Put(zone, claim("a-sub", "a")) }
		}},
		"the host of a health check gets another cluster": {"--cluster-health-check=https://lb.example.com/", func(h *history, zone string) func() {
			h.wanted["lb"], h.wanted["app"] = ep("lb", "A", ip, "id=1", "aws/weight=1"), ep("app", "A", ip, "id=1", "aws/weight=1")
			return func() { h.aws.Put(zone, sim.Weighted(owned("lb", "")[0], "2", 1)) }
		}},
		"a release ends": {stage: func(h *history, zone string) func() {
			h.aws.Put(zone, owned("app", "")[0], claim("a-app", "a,external-dns/released="+time.Now().Add(time.Hour).UTC().Format(time.RFC3339)))
			return func() { time.Sleep(2 * time.Hour) }
		}},
		"a lookalike goes": {"--adopt=always", func(h *history, zone string) func() {
			h.aws.Put(zone, owned("app", "")[0], claim("other-a-app", "a"))
			return func() { h.aws.Remove(zone, claim("other-a-app", "a")) }
		}},
		"a hold stands on a wanted record": {stage: func(h *history, zone string) func() {
			h.wanted[""] = ep("app", "A", ip)
			h.aws.Put(zone, owned("app", "")[0], claim("a-app", "b,external-dns/revision=12345678."+record.Set{TTL: 300, Values: []string{ip}}.Digest()+".h1234567"))
			h.aws.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: errors.New("down")})
			return func() { h.aws.Put(zone, owned("www", "")...) }
		}},
	} {
		run(t, name, func(t *testing.T) {
			h := newHistory(t, 0, strings.Fields(c.flag)...)
			change := c.stage(h, h.zones[0])
			for range 3 {
				h.sync()
				h.compare()
			}
			change()
			h.rescan()
			h.compare()
		})
	}
}

func TestAnIdleSyncGetsTheLastAnswers(t *testing.T) {
	const names = 1000
	var sets []sim.RecordSet
	var wanted []*endpoint.Endpoint
	for i := range names {
		name := fmt.Sprint("n", i)
		sets, wanted = append(sets, owned(name, "b")...), append(wanted, ep(name, "A", ip))
	}
	synctest.Test(t, func(t *testing.T) {
		p, _ := start(t, sets)
		texts, order := textsOf(t, wanted), rand.New(rand.NewPCG(1, 1))
		sync := func() (adjusted, listed []byte) {
			order.Shuffle(names, reflect.Swapper(texts))
			listed, err := p.Records(t.Context())
			require.NoError(t, err)
			adjusted, err = p.Adjust(t.Context(), texts)
			require.NoError(t, err)
			return adjusted, listed
		}
		sync()
		adjusted, listed := sync()
		adjustedAgain, listedAgain := sync()
		require.Same(t, &adjusted[0], &adjustedAgain[0])
		require.Same(t, &listed[0], &listedAgain[0])
	})
}

func textsOf(t testing.TB, endpoints []*endpoint.Endpoint) (texts []json.RawMessage) {
	for _, ep := range endpoints {
		text, err := json.Marshal(ep)
		require.NoError(t, err)
		texts = append(texts, text)
	}
	return texts
}

// history is a cluster, and all that can happen around it.
type history struct {
	*rand.Rand
	*sidecar.Sidecar
	t          *testing.T
	aws        *sim.Sim
	controller *harness.Controller
	zones      []string
	wanted     map[string]*endpoint.Endpoint
	// objects has the aws-* setting of each Kubernetes object, or why it cannot be read.
	objects map[string]string
}

func pick[T any](h *history, from ...T) T { return from[h.IntN(len(from))] }

// newHistory adds random flags, unless the seed is 0.
func newHistory(t *testing.T, seed uint64, flags ...string) *history {
	h := &history{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, aws: sim.New(sim.Options{}), wanted: map[string]*endpoint.Endpoint{}, objects: map[string]string{}}
	h.zones = []string{h.aws.AddZone("example.com")}
	h.aws.AddHealthCheck("h")
	flags = append(flags, "--txt-owner-id=b", "--take-over-annotation=all")
	for _, f := range []string{
		"--adopt=matching", "--cluster-id=blue", "--take-over-from=a", "--delete-grace=3m", "--cluster-health-check=https://lb.example.com/",
		"--health-check-annotation-limit=1", "--deletion-guard-by=zone,namespace", "--deletion-guard-names=0", "--exclude-domains=www.example.com",
	} {
		if seed > 0 && h.IntN(3) == 0 {
			flags = append(flags, f)
		}
	}
	t.Log(flags)
	cfg, err := config.ParseServe(flags...)
	require.NoError(t, err)
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 1))
	h.Sidecar, err = sidecar.New(t.Context(), cfg, sidecar.World{
		Objects: h, Random: func() float64 {
			mu.Lock()
			defer mu.Unlock()
			return random.Float64()
		},
		Connect: func(context.Context, route53.Identity) (route53.API, error) { return h.aws.Client("b"), nil },
	})
	require.NoError(t, err)
	t.Cleanup(h.Close)
	h.controller, err = harness.NewController(harness.ControllerConfig("b"), &harness.Webhook{Handler: h.Webhook()})
	require.NoError(t, err)
	return h
}

func (*history) EventsErr() error { return nil }

func (*history) ClusterUID(context.Context) (string, error) { return "one", nil }

func (h *history) Examine(_ context.Context, q kube.Question) kube.Finding {
	return map[string]kube.Finding{"": kube.NamesHost, "aws/weight=5": kube.Gone, "timeout": kube.Unanswered}[h.objects[q.Resource]]
}

func (*history) Event(_, _, _, _ string) {}

func (h *history) Settings(_ context.Context, ref kube.Ref) (map[string]string, error) {
	switch name, value, isSetting := strings.Cut(h.objects[ref.Resource], "="); {
	case isSetting:
		return map[string]string{name: value}, nil
	case name != "":
		return nil, errors.New(name)
	}
	return nil, nil
}

func (h *history) name() string {
	return pick(h, "app", "app", "a-app", "lb", "www", "sub", "x.sub", "*") + ".example.com"
}

func (h *history) resource() string { return pick(h, "ingress/one/x", "ingress/two/y") }

func (h *history) step() {
	pick(h, h.want, h.want, h.want, h.unwant, h.editObject, h.editRecord, h.editClaim, h.editClaim, h.remove, h.sync, h.sync, h.sync, h.sync, h.wait, h.mishap)()
	synctest.Wait()
}

func (h *history) want() {
	name, options := h.name(), []string{"resource=" + h.resource()}
	options = append(options, pick(h, nil, nil, []string{"id=1"}, []string{"id=1", "aws/weight=1"}, []string{"id=2", "aws/weight=2"})...)
	if h.IntN(3) == 0 {
		options = append(options, pick(h, "webhook/take-over-from=a", "webhook/protect=true", "aws/hosted-zone-id="+pick(h, h.zones...), "aws/misspelt=1",
			"webhook/health-check=https://lb.example.com/a", "webhook/health-check=https://other.test/", "webhook/health-check=off", "ttl=60"))
	}
	h.wanted[fmt.Sprint(name, h.IntN(2))] = pick(h,
		harness.Endpoint(name, "A", ip, options...),
		harness.Endpoint(name, "A", ip, options...),
		harness.Endpoint(strings.ToUpper(name), "A", pick(h, "192.0.2.2", "bad"), options...),
		harness.Endpoint(name, "CNAME", "lb.us-east-1.elb.amazonaws.com", options...),
		harness.Endpoint(name, "CNAME", h.name(), append(options, "alias=true")...),
		harness.Endpoint(pick(h, name, "a..b", "outside.test"), "TXT", pick(h, "text", "TEXT"), options...))
}

func (h *history) unwant() { delete(h.wanted, fmt.Sprint(h.name(), h.IntN(2))) }

func (h *history) editObject() {
	h.objects[h.resource()] = pick(h, "", "", "aws/weight=5", "aws/weight=6", "aws/evaluate-target-health=false", "timeout", "forbidden")
}

// write is somebody else's, and is often read at once. Route 53 may well reject it.
func (h *history) write(set sim.RecordSet) {
	if id := pick(h, "", "", "1", "3"); id != "" {
		set = sim.Weighted(set, id, 1)
	}
	_ = h.aws.Apply("other", pick(h, h.zones...), sim.Upsert(set))
	h.mayRescan()
}

func (h *history) editRecord() {
	name := h.name()
	h.write(pick(h, sim.Set(name, "A", 300, pick(h, ip, "192.0.2.2")), sim.Checked(sim.Set(name, "A", 300, ip), "h"), sim.Set(name, "AAAA", 300, "2001:db8::1"), sim.Set(name, "TXT", 300, `"text"`)))
}

func (h *history) editClaim() {
	digest := record.Set{TTL: 300, Values: []string{pick(h, ip, "192.0.2.2")}}.Digest()
	labels := pick(h, "", "", "", ",external-dns/cluster=green", ",external-dns/released="+time.Now().Add(2*time.Minute).UTC().Format(time.RFC3339),
		",external-dns/revision=12345678"+pick(h, "", "-twin00", "-"+claim.NewAutoID("one"))+"."+digest+pick(h, "", "T", "T", "P", "N", ".h1234567"))
	h.write(sim.Set(pick(h, "a-", "a-", "a-", "cname-", "", "other-a-")+h.name(), "TXT", 300, `"heritage=external-dns,external-dns/owner=`+pick(h, "a", "b", "c")+labels+`"`))
}

func (h *history) remove() {
	zone := pick(h, h.zones...)
	_ = h.aws.Apply("other", zone, sim.Delete(pick(h, h.aws.Sets(zone)...)))
	h.mayRescan()
}

func (h *history) mayRescan() {
	if h.IntN(4) > 0 {
		h.rescan()
	}
}

func (h *history) rescan() { _, _ = h.Store.Rescan(h.t.Context(), h.zones) }

func (h *history) wait() { time.Sleep(pick(h, time.Minute, 6*time.Minute, 11*time.Minute)) }

func (h *history) mishap() {
	switch h.IntN(7) {
	case 0:
		h.zones = append(h.zones, pick(h, func() string { return h.aws.AddZone("example.com", sim.Private()) }, func() string { return h.aws.AddZone("sub.example.com") })())
		defer h.aws.Deny(pick(h, h.zones...))()
	case 1:
		if last := len(h.zones) - 1; last > 0 {
			h.aws.RemoveZone(h.zones[last])
			h.zones = h.zones[:last]
		}
	case 2:
		defer h.aws.Outage()()
	case 3:
		defer h.aws.LagReads(2)()
	case 4:
		for _, check := range h.aws.HealthChecks() {
			h.aws.RemoveHealthCheck(check.ID)
		}
	case 5:
		_, _ = h.Provider.ApproveDeletes("")
	case 6: // as a refused write does
		h.Provider.Memory().Forget(pick(h, h.zones...), record.Key{Name: h.name(), Type: "A"})
	}
	h.sync()
	h.compare()
}

// endpoints returns what is wanted, in a new order, and now and then with one twice.
func (h *history) endpoints() (all []*endpoint.Endpoint) {
	for _, key := range slices.Sorted(maps.Keys(h.wanted)) {
		if all = append(all, h.wanted[key]); h.IntN(50) == 0 {
			all = append(all, h.wanted[key])
		}
	}
	h.Shuffle(len(all), reflect.Swapper(all))
	return all
}

func (h *history) sync() {
	_, _ = h.controller.Sync(h.t.Context(), h.endpoints()...) // much of what is wanted cannot be had
}

func (h *history) compare() {
	same := func(cached, naive provider.Findings) {
		for subject := range naive {
			require.Equal(h.t, naive[subject], cached[subject], subject)
		}
	}
	synctest.Wait()
	h.Provider.TwinAdjust(h.t.Context(), textsOf(h.t, h.endpoints())) // has any health checks made
	synctest.Wait()
	same(h.Provider.TwinAdjust(h.t.Context(), textsOf(h.t, h.endpoints())))
	same(h.Provider.TwinList())
}
