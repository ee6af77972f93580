//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// The plans are made with an administrator's rights.
func TestAPlanWritesNothing(t *testing.T) {
	t.Parallel()
	cluster := kubetest.Start(t)
	cluster.InstallDNSEndpoints(t)
	kubeconfig := "--kubeconfig=" + cluster.AdminKubeconfig(t)
	for i, r := range releases {
		w, namespace := newWorld(t), fmt.Sprint("shop", i)
		cluster.Namespace(t, namespace)
		ingress := func(name, address string) client.Object {
			return cluster.Apply(t, fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: %s, name: %s}
spec: {rules: [{host: %[2]s.example.com}]}
status: {loadBalancer: {ingress: [{ip: %s}]}}`, namespace, name, address))
		}
		flags := []string{"--source=ingress", "--source=crd", "--txt-prefix", "own-", "--namespace=" + namespace, kubeconfig}
		plan := func(code int, more ...string) string {
			return w.command(code, w.env("reader"), slices.Concat([]string{
				"plan", "--", tool(t, r.variable), "--provider=aws", "--policy=sync", "--txt-owner-id=blue", "--events-emit=RecordReady",
			}, flags, more)...)
		}
		ingress("stays", ip1)
		ingress("moves", ip1)
		goes := ingress("goes", ip1)
		before := r.run(t, w.env("blue"), "blue", append(flags, "--provider=aws")...)
		w.comesToAnswer(w.zone, "stays A "+ip1, "moves A "+ip1, "goes A "+ip1)
		before.Kill()
		out := plan(0)
		require.Contains(t, out, "0 to delete, 0 to update, 0 to create, 0 held, 0 refused", "the switch")
		require.Contains(t, out, "3 records keep their values")

		w.Reset()
		sidecar := w.sidecar("blue", "--txt-prefix=own-", kubeconfig)
		after := r.beside(t, sidecar, "blue", flags...)
		eventually(t, func(t *assert.CollectT) { assert.NotEmpty(t, w.Commits()) })
		after.Kill()
		require.NoError(t, sidecar.Stop())
		w.Reset()
		require.Contains(t, plan(1, "--label-filter=team=none"), "3 held")

		ingress("moves", ip2)
		require.NoError(t, cluster.Client.Delete(t.Context(), goes))
		comes := cluster.Apply(t, `
apiVersion: externaldns.k8s.io/v1alpha1
kind: DNSEndpoint
metadata: {namespace: `+namespace+`, name: comes}
spec: {endpoints: [{dnsName: comes.example.com, recordType: A, setIdentifier: one, targets: [`+ip1+`],
  providerSpecific: [{name: aws/weight, value: "7"}]}]}`)
		out = plan(0)
		require.Contains(t, out, "1 to delete, 1 to update, 1 to create, 0 held, 0 refused")
		require.Regexp(t, `delete +example.com +goes.example.com A +ingress/shop./goes +192.0.2.1`, out)
		require.Regexp(t, `update +example.com +moves.example.com A +ingress/shop./moves +192.0.2.1 ttl=300 +192.0.2.2`, out)
		require.Regexp(t, `create +example.com +comes.example.com A .*one.* +crd/shop./comes +- +192.0.2.1.*7`, out)
		require.Empty(t, w.Batches())
		stored := comes.DeepCopy()
		require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(comes), stored))
		require.Equal(t, comes.GetResourceVersion(), stored.GetResourceVersion(), "the controller would set its status")

		require.Contains(t, plan(2, "--no-such-flag"), "such-flag")
	}
}

func TestEachHorizonAndEachFormFollowsItsObject(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		const otherLB = "lb-2.us-east-1.elb.amazonaws.com"
		private := w.AddZone("example.com", sim.Private())
		in := w.prepare(0, s)
		outer, inner := "aws-hosted-zone-id: "+w.zone, "aws-hosted-zone-id: "+private
		in.ingress(ingress{name: "outer", host: "app", address: elb, annotations: []string{outer, "webhook-alias: A"}})
		intranet := ingress{name: "inner", host: "app", address: otherLB, annotations: []string{inner, `webhook-alias: "false"`}}
		in.ingress(intranet)
		in.service("api-outer", "api", ip1, outer, "set-identifier: public")
		service := in.service("api-inner", "api", ip2, inner, "set-identifier: private")
		in.upgrade()
		public := []string{"app A alias " + elb, "api A " + ip1}
		w.comesToAnswer(w.zone, public...)
		w.comesToAnswer(private, "app CNAME "+otherLB, "api A "+ip2)
		in.hasNoProblem()
		w.Reset()
		in.restartSidecar()
		in.hasNoProblem()
		require.Empty(t, w.Batches())

		intranet.address = "none"
		in.ingress(intranet)
		in.reports("held " + private + " app.example.com CNAME")
		intranet.address = "10.0.0.1"
		intranet.annotations = []string{inner, "set-identifier: inner"}
		in.ingress(intranet)
		in.delete(service)
		w.comesToAnswer(private, "app A 10.0.0.1")
		in.hasNoProblem()
		require.False(t, slices.ContainsFunc(w.Commits(), func(b sim.Batch) bool { return b.ZoneID == w.zone }))
	})
}

func TestHistoryReadsEachContext(t *testing.T) {
	t.Parallel()
	w, merged := newWorld(t), clientcmdapi.NewConfig()
	const journal = "--journal=configmap:default/fleet"
	for i, name := range []string{"blue", "green"} {
		kubeconfig := sharedCluster(t, i).AdminKubeconfig(t)
		w.Put(w.zone, sim.Set(name+".example.com", "A", 300, ip1))
		w.command(0, w.env(name), "adopt", "--yes", "--to="+name, "--new-owner", journal, "--kubeconfig="+kubeconfig, name+".example.com")
		file, err := clientcmd.LoadFromFile(kubeconfig)
		require.NoError(t, err)
		current := file.Contexts[file.CurrentContext]
		merged.Clusters[name], merged.AuthInfos[name] = file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
		merged.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	merged.Clusters["dead"] = &clientcmdapi.Cluster{Server: "https://127.0.0.1:1"}
	merged.Contexts["dead"] = &clientcmdapi.Context{Cluster: "dead", AuthInfo: "blue"}
	path := t.TempDir() + "/kubeconfig"
	require.NoError(t, clientcmd.WriteToFile(*merged, path))
	out := w.command(1, append(w.env("reader"), "KUBECONFIG="+path), "history", journal, "--context=green", "--context=dead", "--context=blue")
	require.Regexp(t, `(?s) blue +\S+ +blue.example.com.* green +\S+ +green.example.com.*Not shown, dead: .*cannot be reached`, out)
}
