//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/api"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// peakMiB returns the most memory that a process has held.
func peakMiB(t *testing.T, p *process.Process) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	require.NoError(t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(line, &kib)
	require.NoError(t, err)
	return kib >> 10
}

// memoryLimit returns the variable that the chart sets for a container's limit.
func memoryLimit(mib int) string { return fmt.Sprintf("GOMEMLIMIT=%dMiB", mib/2) }

// fill repeats an item up to a size, with commas between.
func fill(item string, size int) string { return strings.Repeat(item+",", size/(len(item)+1)) + item }

func TestARequestPastALimitCostsLittleMemory(t *testing.T) {
	const size, allowedMiB = 8 << 20, 200
	labels := func(size int) string {
		var out strings.Builder
		for i := 0; out.Len() < size; i++ {
			fmt.Fprintf(&out, `"%x":"",`, i)
		}
		return `{"labels":{` + out.String() + `"":""}}`
	}
	for name, c := range map[string]struct {
		endpoints string
		refused   bool
	}{
		"endpoints":           {fill("{}", size), true},
		"targets":             {`{"targets":[` + fill(`""`, size) + "]}", true},
		"properties":          {`{"providerSpecific":[` + fill("{}", size) + "]}", true},
		"labels":              {labels(size), true},
		"objects as labels":   {`{"labels":[` + fill("{}", size) + "]}", true},
		"targets, spread":     {fill(`{"targets":[`+fill(`""`, 1000)+"]}", size), true},
		"properties, spread":  {fill(`{"providerSpecific":[`+fill("{}", 1000)+"]}", size), true},
		"bytes":               {fill(`{"dnsName":"app.example.com","recordType":"A","targets":["192.0.2.1"]}`, 10*size), true},
		"labels, just within": {fill(labels(1000), size), false},
	} {
		for path, form := range map[string]string{"/adjustendpoints": "[%s]", "/records": `{"create":[%s]}`} {
			t.Run(name+" to "+path[1:], func(t *testing.T) {
				env := newWorld(t).env("blue")
				if !c.refused { // it is decoded, which leaves garbage
					env = append(env, memoryLimit(allowedMiB))
				}
				s := startSidecar(t, env, "blue")
				// The length is not given, so the sidecar has to read up to the limit.
				r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+path, io.MultiReader(strings.NewReader(fmt.Sprintf(form, c.endpoints))))
				require.NoError(t, err)
				r.Header.Set("Content-Type", api.MediaType)
				answer, err := http.DefaultClient.Do(r)
				require.NoError(t, err)
				defer answer.Body.Close()
				if c.refused {
					require.Equal(t, http.StatusServiceUnavailable, answer.StatusCode)
					require.NoError(t, s.Await("the log line", func() bool { return strings.Contains(s.Log(), "turned away") }))
				}
				t.Logf("%s, in %d MiB", answer.Status, peakMiB(t, s.Process))
				require.Less(t, peakMiB(t, s.Process), allowedMiB)
			})
		}
	}
}

func TestTheControllerSurvivesARequestPastALimit(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		var large []*endpoint.Endpoint
		for i := range 400 { // 24 MB, which is more than the kernel buffers
			large = append(large, ep(fmt.Sprint("n", i), "A", ip1, "webhook/note="+strings.Repeat("x", 60_000)))
		}
		sidecar := w.sidecar("blue", "--max-body-size=100000")
		c := r.withSidecar(t, sidecar, "blue", newSource(t, large...))
		c.failsSoftly()
		require.Regexp(t, "turned away.*--max-body-size", sidecar.Log())

		c.want(ep("app", "A", ip1))
		w.reaches("app A "+ip1, "a-app claim(blue)")
	})
}

func TestTheControllerSurvivesAnApplyPastALimit(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		for i := range 200 {
			name := fmt.Sprintf("n%d.example.com", i)
			w.Put(w.zone, sim.Set(name, "A", 300, ip1), sim.Set("a-"+name, "TXT", 300, `"heritage=external-dns,external-dns/owner=blue"`))
		}
		sidecar := w.sidecar("blue", "--policy=upsert-only")
		c := r.withSidecar(t, sidecar, "blue", newSource(t))
		c.between(func() { // the controller has a list that the new sidecar never gave
			sidecar.Kill()
			sidecar = w.sidecar("blue", "--max-body-size=1000", "--listen-address="+sidecar.Address)
		})
		c.failsSoftly()
		require.Regexp(t, `turned away" operation=apply`, sidecar.Log())
	})
}

func TestAnUnansweredAssumeRoleIsMadeAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	org := w.AddZone("example.org", sim.Account("111111111111", orgRole))
	w.Inject(sim.Match{Op: sim.OpAssumeRole, Times: 1}, sim.Fault{Hang: true})
	sidecar := w.sidecar("blue", "--aws-assume-role="+orgRole)
	require.NoError(t, sidecar.AwaitURL(sidecar.HealthURL()+"/readyz"))
	require.Equal(t, map[string]string{org: orgRole}, w.writers(sidecar))
}

func TestFifteenThousandAliasesMoveToANewLoadBalancer(t *testing.T) {
	const hostnames, moved = 15_000, "lb-2.us-east-1.elb.amazonaws.com"
	w := newWorld(t)
	w.zone = w.AddZone("example.org", sim.Quota(5*hostnames))
	var sets []sim.RecordSet
	var wanted []*endpoint.Endpoint
	for i := range hostnames {
		name, resource := fmt.Sprintf("app-%05d.example.org", i), fmt.Sprintf("resource=ingress/production/app-%05d", i)
		claim := `"heritage=external-dns,external-dns/owner=blue,external-dns/` + resource + `"`
		sets = append(sets, sim.Alias(name, "A", elb, "Z35SXDOTRQ7X7K", true), sim.Set("cname-"+name, "TXT", 300, claim),
			sim.Alias(name, "AAAA", elb, "Z35SXDOTRQ7X7K", true), sim.Set("aaaa-"+name, "TXT", 300, claim))
		wanted = append(wanted, harness.Endpoint(name, "CNAME", moved, resource))
	}
	w.Put(w.zone, sets...)
	sidecar := startSidecar(t, append(w.env("blue"), memoryLimit(512)), "blue",
		"--aws-requests-per-second=10000", "--aws-changes-per-second=100000")
	c := drive(t, sidecar, "blue")
	for syncs := 1; ; syncs++ {
		_, err := c.Sync(t.Context(), wanted...)
		if err == nil {
			break
		}
		require.ErrorContains(t, err, "code 503")
		require.Less(t, syncs, 50)
	}
	require.NotContains(t, sidecar.Log(), "turned away")
	require.Equal(t, 2*hostnames, strings.Count(strings.Join(w.contents(), " "), "alias "+moved))
	t.Logf("moved in %d MiB", peakMiB(t, sidecar.Process))
}
