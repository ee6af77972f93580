//go:build e2e

package chart

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// serves points an Ingress at an address, or at a load balancer if its target starts with lb.
func (n *node) serves(t *testing.T, name, target string) {
	t.Helper()
	status := "ip: " + target
	if strings.HasPrefix(target, "lb") {
		status = "hostname: " + target + ".us-east-1.elb.amazonaws.com"
	}
	n.Apply(t, fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: %s}
spec: {rules: [{host: %[1]s.example.com}]}
status: {loadBalancer: {ingress: [{%s}]}}`, name, status))
}

// answers demands that the zone comes to hold just these records, and returns the names of its claims.
func (a *account) answers(t *testing.T, targets map[string]string) (claims []string) {
	t.Helper()
	var want []string
	for name, target := range targets {
		if want = append(want, name+" A "+target); strings.HasPrefix(target, "lb") {
			want = append(want, name+" AAAA "+target)
		}
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var got []string
		claims = nil
		for _, s := range a.sim.Sets(a.zone) {
			name := strings.TrimSuffix(route53sim.Canonical(*s.Name), ".example.com.")
			switch {
			case s.AliasTarget != nil:
				got = append(got, fmt.Sprint(name, " ", s.Type, " ", strings.Split(*s.AliasTarget.DNSName, ".")[0]))
			case s.Type == "TXT":
				claims = append(claims, name)
			case s.Type == "A":
				got = append(got, name+" A "+route53sim.Values(s)[0])
			}
		}
		assert.ElementsMatch(c, want, got)
	}, patience, tick)
	return claims
}

func TestSwitchingOverAndBackLosesNoRecord(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ inTree, withSidecar, handBack string }{
		"v0.21":                 {"v0.21.0", "v0.21.0", "Nothing to do"},
		"v0.24":                 {"v0.24.0", "v0.24.0", "Nothing to do"},
		"a newer one meanwhile": {"v0.21.0", "v0.24.0", "it gets the claim own.cname-added.example.com"},
	} {
		t.Run(name, func(t *testing.T) {
			n, aws, targets := startNode(t), newAccount(t), map[string]string{}
			values := []string{readFile(t, "testdata/official.yaml"), "{extraArgs: [--aws-zone-type=public], image: {tag: " + c.inTree + "}}"}
			r := install(t, n.Cluster, "edns", kubetest.OfficialChart(t, c.inTree), values)
			first := r.deployment()
			// Each pod runs in a subtest, at whose end it stops.
			run := func(name string, changes map[string]string, then func(*testing.T, *pod)) {
				require.True(t, t.Run(name, func(t *testing.T) {
					p := n.runIn(t, aws, r.namespace, r.deployment().Spec.Template.Spec)
					for _, name := range slices.Sorted(maps.Keys(changes)) {
						n.serves(t, name, changes[name])
					}
					maps.Copy(targets, changes)
					aws.answers(t, targets)
					then(t, p)
				}))
			}

			run("official", map[string]string{"plain": "192.0.2.1", "alias": "lb1", "untouched": "lb1"}, func(*testing.T, *pod) {})
			r.upgrade(append(values, ourImage))
			r.upgrade([]string{"image: {tag: " + c.withSidecar + "}"}, "--reuse-values")
			run("upgraded", map[string]string{"plain": "192.0.2.2", "alias": "lb2", "added": "lb2", "added-plain": "192.0.2.2"}, func(t *testing.T, p *pod) {
				require.Contains(t, p.exec(t, "hand-back", "--controller="+c.inTree, "--yes"), c.handBack)
				require.Contains(t, p.exec(t, "doctor"), "No problems found")
			})
			r.rollBackTo(first)
			again := map[string]string{"plain": "192.0.2.3", "alias": "lb3", "added": "lb3", "added-plain": "192.0.2.3", "untouched": "lb3"}
			run("rolled back", again, func(t *testing.T, _ *pod) {
				for name := range targets {
					require.NoError(t, n.Client.Delete(t.Context(), &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}))
				}
				// It deletes only what it owns. Of an alias with two claims, it knows one.
				left := aws.answers(t, nil)
				if c.inTree == c.withSidecar {
					require.Empty(t, left)
				} else {
					require.ElementsMatch(t, []string{"own.a-added", "own.a-alias", "own.a-untouched"}, left)
				}
			})
			for _, batch := range aws.sim.Batches() {
				assert.NoError(t, batch.Err, batch.String())
			}
		})
	}
}
