//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// installWithControllers installs with values that give a flag to the controller alone. Our chart
// refuses those, unless they say that they come from the official chart; then it passes the flag on.
func (w *world) installWithControllers(s setup, values string) *installation {
	if s.official {
		return w.install(s, values)
	}
	return w.install(s, values, "provider: {name: aws}")
}

func TestOnlyTheControllerHasDryRun(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		w.Put(w.zone, sim.Set("bare.example.com", "A", 300, ip2))
		in := w.installWithControllers(s, "extraArgs: [--dry-run]")
		in.ingress(ingress{name: "app"})
		require.NoError(t, in.sidecar.Await("a planned change", func() bool { return strings.Contains(in.sidecar.Log(), "app.example.com") }))
		in.restartSidecar()
		in.sync(2)
		require.Contains(t, in.exec(0, "adopt", "bare.example.com", "--yes"), "bare.example.com")
		require.Empty(t, w.Batches())
		if s.official {
			in.reports("--txt-owner-id default --registry txt --policy sync --dry-run true")
		}

		in.upgrade("extraArgs: []")
		w.reaches("bare A "+ip2, "app A "+ip1, "a-app claim("+in.owner+")")
		in.hasNoProblem()
	})
}

func TestOnlyTheControllerHasAZoneFilter(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		private := w.AddZone("example.com", sim.Private())
		w.Put(w.zone, sim.Set("public.example.com", "A", 300, ip2))
		in := w.installWithControllers(s, "env: [{name: EXTERNAL_DNS_AWS_ZONE_TYPE, value: private}]")
		in.ingress(ingress{name: "db"})
		w.comesToAnswer(private, "db A "+ip1)
		in.hasNoProblem()
		require.Equal(t, []string{"public A " + ip2}, w.contents())
		records := in.exec(0, "records")
		require.Contains(t, records, "db.example.com")
		require.NotContains(t, records, "public.example.com")
	})
}

func TestOnlyTheControllerExcludesAAAA(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		in := w.installWithControllers(s, "extraArgs: [--exclude-record-types=AAAA]")
		var app client.Object
		for _, target := range []string{elb, "lb-2.us-east-1.elb.amazonaws.com"} {
			app = in.ingress(ingress{name: "app", address: target})
			w.comesToAnswer(w.zone, "app A alias "+target)
			in.hasNoProblem()
		}
		in.delete(app)
		w.reaches()
		in.hasNoProblem()
	})
}

func TestTheTakeOverAnnotationIsIgnoredAndReported(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		w.Put(w.zone, sim.Set("app.example.com", "A", 300, ip2), sim.Set("a-app.example.com", "TXT", 300, `"heritage=external-dns,external-dns/owner=a"`))
		in := w.install(s)
		in.ingress(ingress{name: "app", annotations: []string{"webhook-take-over-from: a"}})
		in.reports("webhook-take-over-from is ignored", s.spells("--take-over-annotation", "takeOverAnnotation"), "foreign")
		in.sync(2)
		require.Empty(t, w.Batches())

		in.upgrade("provider: {webhook: {env: [{name: EXTERNAL_DNS_TAKE_OVER_ANNOTATION, value: " + in.name + "-shop}]}}")
		w.reaches("app A "+ip1, "a-app claim("+in.owner+")")
	})
}

func TestWhenTheControllersFlagsCannotBeSeen(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		in := w.prepare(0, setup{r, true})
		in.ingress(ingress{name: "app"})
		const owner = "{name: EXTERNAL_DNS_TXT_OWNER_ID, valueFrom: {secretKeyRef: {name: ids, key: owner}}}"
		in.cluster.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: ids, namespace: "+in.name+"}, stringData: {owner: green}}")
		in.schedule("env: [" + owner + "]")
		require.ErrorContains(t, in.startSidecar(), "give the sidecar EXTERNAL_DNS_TXT_OWNER_ID too")

		// Without the source service, the official chart grants no right to pods.
		in.schedule("sources: [ingress]")
		require.ErrorContains(t, in.startSidecar(), `resources: [pods], verbs: [get]`)
		in.upgrade("provider: {webhook: {env: [" + owner + "]}}")
		w.reaches("app A "+ip1, "a-app claim(green)")
		in.reports("The controller's flags may be missing", "forbidden")
	})
}

func TestNothingIsWrittenUntilThePodIsRead(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		in := w.prepare(0, setup{r, true})
		in.ingress(ingress{name: "app"})
		in.upgrade("{txtOwnerId: blue, provider: {webhook: {args: [--txt-owner-id=blue]}}}")
		w.reaches("app A "+ip1, "a-app claim(blue)")

		in.sidecar.Kill()
		in.sidecarKube.fail(http.StatusServiceUnavailable)
		in.ingress(ingress{name: "app", address: ip2})
		args, env := in.sidecarCommand()
		binary, err := process.Build()
		require.NoError(t, err)
		w.Reset()
		asked := in.sidecarKube.requests.Load()
		waiting, err := process.Start(binary, env, append(args, "--listen-address="+in.sidecar.Address, "--health-address="+in.sidecar.HealthAddress)...)
		require.NoError(t, err)
		keep(t, "the waiting sidecar", waiting)
		require.NoError(t, waiting.AwaitURL(in.sidecar.HealthURL()+"/healthz"))
		in.sync(3)
		require.Contains(t, in.exec(2, "status"), "waits for the controller's pod")
		require.Greater(t, in.sidecarKube.requests.Load(), asked+1, "it retries")
		require.Zero(t, w.Requests("", ""))

		in.sidecarKube.fail(0)
		w.reaches("app A "+ip2, "a-app claim(blue)")
	})
}
