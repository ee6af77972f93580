//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// The in-tree provider has made the records. The plan is of the switch, with an administrator's rights.
func TestAPlanOfTheSwitchWritesNothing(t *testing.T) {
	cluster := kubetest.Start(t)
	cluster.InstallDNSEndpoints(t)
	cluster.Namespace(t, "shop")
	kubeconfig := cluster.AdminKubeconfig(t)
	for _, name := range []string{"stays", "moves"} {
		cluster.Apply(t, `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: `+name+`}
spec: {rules: [{host: `+name+`.example.com}]}
status: {loadBalancer: {ingress: [{ip: `+ip1+`}]}}`)
	}
	entry := cluster.Apply(t, `
apiVersion: externaldns.k8s.io/v1alpha1
kind: DNSEndpoint
metadata: {namespace: shop, name: comes}
spec: {endpoints: [{dnsName: comes.example.com, recordType: A, setIdentifier: one, targets: [`+ip1+`],
  providerSpecific: [{name: aws/weight, value: "7"}]}]}`)
	for _, r := range releases {
		w := newWorld(t)
		for name, address := range map[string]string{"stays": ip1, "moves": ip2, "goes": ip1} {
			w.Put(w.zone, sim.Set(name+".example.com", "A", 300, address),
				sim.Set("own-a-"+name+".example.com", "TXT", 300, `"heritage=external-dns,external-dns/owner=blue"`))
		}
		line := []string{
			"plan", "--", tool(t, r.variable), "--provider=aws", "--source=ingress", "--source=crd", "--policy=sync",
			"--txt-owner-id=blue", "--txt-prefix", "own-", "--events-emit=RecordReady", "--kubeconfig=" + kubeconfig,
		}
		out := w.command(0, w.env("reader"), line...)
		require.Regexp(t, `update +example.com +moves.example.com A +ingress/shop/moves +192.0.2.2 +192.0.2.1`, out, r.version)
		require.Regexp(t, `create +example.com +comes.example.com A \S*one\S* +crd/shop/comes +- +192.0.2.1.*7`, out)
		require.Contains(t, out, "goes.example.com A")
		require.Empty(t, w.Batches())

		stored := &unstructured.Unstructured{}
		stored.SetGroupVersionKind(entry.GroupVersionKind())
		require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(entry), stored))
		require.Equal(t, entry.GetResourceVersion(), stored.GetResourceVersion(), "the controller would set its status")

		require.Contains(t, w.command(2, w.env("reader"), append(slices.Clip(line), "--no-such-flag")...), "no-such-flag")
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
