//go:build e2e

package chart

import (
	"crypto/rand"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// release is a Helm release in a namespace of its own.
type release struct {
	*kubetest.Cluster
	t               *testing.T
	name, namespace string
}

func install(t *testing.T, c *kubetest.Cluster, name, chart string, values []string, args ...string) *release {
	t.Helper()
	r := &release{c, t, name, strings.ToLower(rand.Text())}
	c.Namespace(t, r.namespace)
	r.must(values, append([]string{"install", name, chart, "--skip-crds"}, args...)...)
	t.Cleanup(func() { // the official chart's ClusterRole would be in the next test's way
		_, err := c.Helm(t, r.namespace, nil, "uninstall", name)
		assert.NoError(t, err)
	})
	return r
}

func (r *release) must(values []string, args ...string) string {
	r.t.Helper()
	out, err := r.Helm(r.t, r.namespace, values, args...)
	require.NoError(r.t, err)
	return out
}

func (r *release) deployment() appsv1.Deployment {
	r.t.Helper()
	return r.Deployment(r.t, r.namespace)
}

func (r *release) controller() corev1.Container {
	r.t.Helper()
	return container(r.t, r.deployment().Spec.Template.Spec, "external-dns")
}

// identity is what must outlast an upgrade: the objects themselves, and not only their names.
func (r *release) identity() []any {
	r.t.Helper()
	d := r.deployment()
	var account corev1.ServiceAccount
	var service corev1.Service
	require.NoError(r.t, r.Client.Get(r.t.Context(), client.ObjectKey{Namespace: r.namespace, Name: d.Spec.Template.Spec.ServiceAccountName}, &account))
	require.NoError(r.t, r.Client.Get(r.t.Context(), client.ObjectKeyFromObject(&d), &service))
	return []any{d.UID, d.Spec.Selector, account.UID, account.Annotations, service.UID, service.Spec.Selector}
}

// upgrade upgrades to our chart, in place and with one pod at a time.
func (r *release) upgrade(values []string, args ...string) string {
	r.t.Helper()
	before := r.identity()
	out := r.must(values, append([]string{"upgrade", r.name, chartDir}, args...)...)
	require.Equal(r.t, before, r.identity())
	require.Equal(r.t, appsv1.RecreateDeploymentStrategyType, r.deployment().Spec.Strategy.Type)
	require.Contains(r.t, r.controller().Args, "--provider=webhook")
	if first := r.deployment().Spec.Template.Spec.InitContainers; len(first) > 0 {
		require.Equal(r.t, "wait-for-zones", first[len(first)-1].Name, "before the sidecar, it would wait in vain")
	}
	return out
}

func (r *release) rollBackTo(first appsv1.Deployment, args ...string) {
	r.t.Helper()
	before := r.identity()
	r.must(nil, append([]string{"rollback", r.name, "1"}, args...)...)
	require.Equal(r.t, before, r.identity())
	require.Equal(r.t, first.Spec, r.deployment().Spec)
}

// refuses demands that an upgrade fails before it changes anything.
func (r *release) refuses(want string, values []string, args ...string) {
	r.t.Helper()
	before := r.must(nil, "history", r.name)
	_, err := r.Helm(r.t, r.namespace, values, append([]string{"upgrade", r.name, chartDir}, args...)...)
	assert.ErrorContains(r.t, err, want, values)
	assert.Equal(r.t, before, r.must(nil, "history", r.name))
}

func TestUpgradeFromTheOfficialChart(t *testing.T) {
	t.Parallel()
	c := kubetest.Start(t)
	old, current := kubetest.OfficialChart(t, "v0.21.0"), kubetest.OfficialChart(t, "v0.24.0")
	values := readFile(t, "testdata/official.yaml")

	for name, tt := range map[string]struct {
		chart, release, values string
		args                   []string
	}{
		"old":                   {old, "external-dns", "", nil},
		"current":               {current, "external-dns", "", nil},
		"old with any name":     {old, "edns", "provider: {name: aws}", nil},
		"current with any name": {current, "edns", "", nil},
		"client side":           {current, "edns", "", []string{"--server-side=false"}},
		"name override":         {current, "edns", "nameOverride: public", nil},
		"both overrides":        {old, "edns", "{nameOverride: public, fullnameOverride: r53, serviceAccount: {name: irsa}}", nil},
		"long name":             {current, "a-release-whose-name-is-as-long-as-helm-lets-it-be-53", "", nil},
		"small limits":          {current, "edns", "resources: {limits: {cpu: 10m, memory: 100M}}", nil},
		"namespaced":            {current, "edns", "namespaced: true", nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := install(t, c, tt.release, tt.chart, []string{values, tt.values}, tt.args...)
			first, ran := r.deployment(), r.controller()
			assert.Contains(t, r.upgrade([]string{values, tt.values, ourImage}), "fromOfficialChart: true")
			assert.Equal(t, ran.Image, r.controller().Image, "the controller keeps its version")
			assert.NotContains(t, r.controller().Args, "--enable-legacy-annotation-prefix", "and reads the annotations that it read")

			switched := r.deployment().Spec
			r.upgrade(nil, "--reuse-values")
			assert.Equal(t, switched, r.deployment().Spec, "a second upgrade restarts nothing")
			r.rollBackTo(first)
		})
	}

	t.Run("stored values", func(t *testing.T) {
		r := install(t, c, "edns", old, []string{values, "policy: upsert-only"})
		r.refuses("use --reset-then-reuse-values", []string{ourImage}, "--reuse-values")
		r.upgrade([]string{ourImage}, "--reset-then-reuse-values")
		assert.Contains(t, r.controller().Args, "--txt-prefix=own.")

		r.upgrade([]string{"{image: {tag: v0.24.0}, txtPrefix: new., alsoTxtPrefixes: [own.]}"}, "--reuse-values")
		assert.Subset(t, r.controller().Args, []string{"--enable-legacy-annotation-prefix", "--txt-prefix=new."})
	})

	t.Run("no values", func(t *testing.T) {
		r := install(t, c, "edns", old, nil)
		r.upgrade([]string{ourImage})
		assert.Subset(t, r.controller().Args, []string{"--txt-owner-id=default", "--policy=upsert-only"})
	})

	t.Run("with the sidecar already", func(t *testing.T) {
		c.Namespace(t, "external-dns") // that of the manual's journal
		// The released file repeats the controller's settings for the sidecar.
		repeating, err := exec.CommandContext(t.Context(), "git", "-C", root, "show", "f526b2f:deploy/official-chart-values.yaml").Output()
		require.NoError(t, err)
		for _, values := range [][]string{{string(repeating)}, officialWithJournal(t)} {
			t.Run("", func(t *testing.T) {
				r := install(t, c, "edns", current, values)
				first := r.deployment()
				r.upgrade(values)
				got := settings(t, container(t, r.deployment().Spec.Template.Spec, "webhook"))
				assert.Equal(t, "example.com", got[variable("domain-filter")])
				assert.Regexp(t, "^configmap:("+r.namespace+"|external-dns)/external-dns-journal$", got[variable("journal")])
				r.rollBackTo(first)
			})
		}
	})

	t.Run("rolling update", func(t *testing.T) {
		const rolling = "deploymentStrategy: {type: RollingUpdate}"
		r := install(t, c, "edns", current, []string{values, rolling})
		first := r.deployment()
		r.refuses("--server-side=false", []string{values, rolling, ourImage})
		r.upgrade([]string{values, ourImage}, "--server-side=false")
		r.rollBackTo(first, "--server-side=false")
	})

	t.Run("refusals", func(t *testing.T) {
		r := install(t, c, "external-dns", current, []string{values})
		r.refuses(`--txt-owner-id="blue" and these values give "default"`, []string{ourImage})
		for change, want := range map[string]string{
			"aws: {preferCNAME: true}":                           "set aws.preferCNAME to false",
			"txtPrefix: ''":                                      "--txt-prefix",
			"ingressClasses: [alb]":                              "--ingress-class",
			"extraArgs: []":                                      "--fqdn-template",
			"fullnameOverride: other":                            "would start another beside it",
			"{nameOverride: dns}":                                "cannot change to dns",
			"aws: {zoneTags: [a=b]}":                             "confirmedValues: [aws.zoneTags]",
			"{fromOfficialChart: false, env: [], extraArgs: []}": "cannot change to external-dns-route53-webhook",
		} {
			r.refuses(want, []string{values, ourImage, change})
		}
	})

	t.Run("another provider", func(t *testing.T) {
		install(t, c, "edns", current, []string{"{policy: sync, provider: {name: google}}"}).refuses("--provider=google", []string{required})
	})
}

// releasedChart takes our chart as it was released from the history.
func releasedChart(t *testing.T, commit string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "chart.tgz")
	out, err := exec.CommandContext(t.Context(), "git", "-C", root, "archive", "--output", path, commit+":charts").CombinedOutput()
	require.NoError(t, err, "this needs a clone with its history: %s", out)
	return path
}

func TestUpgradeFromOurReleasedChart(t *testing.T) {
	t.Parallel()
	c, released := kubetest.Start(t), releasedChart(t, "e24cbba")
	for name, tt := range map[string]struct{ release, values string }{
		"usual name":     {"external-dns", ""},
		"any name":       {"edns", ""},
		"name override":  {"edns", "nameOverride: external-dns"},
		"both overrides": {"edns", "{nameOverride: public, fullnameOverride: r53}"},
	} {
		t.Run(name, func(t *testing.T) {
			values := []string{required, tt.values}
			r := install(t, c, tt.release, released, values)
			first := r.deployment()

			manifest, err := templateOf(t, chartDir, tt.release, values...)
			require.NoError(t, err)
			blind := objectsOf[appsv1.Deployment](t, "Deployment", manifest)[0]
			assert.Equal(t, []any{first.Name, first.Spec.Selector}, []any{blind.Name, blind.Spec.Selector}, "without seeing the cluster")

			r.upgrade(nil, "--reuse-values")
			r.upgrade(values)
			r.upgrade(append(values, "provider: {name: aws}"))
			assert.Equal(t, container(t, first.Spec.Template.Spec, "external-dns"), r.controller())
			r.rollBackTo(first)
		})
	}
}

func TestASwitchChangesNoRecord(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	n.ingress(t, "shop", "app", "")
	n.ingress(t, "shop", "other", "")
	for _, version := range []string{"v0.21.0", "v0.24.0"} {
		t.Run(version, func(t *testing.T) {
			values := []string{readFile(t, "testdata/official.yaml"), "image: {tag: " + version + "}"}
			r := install(t, n.Cluster, "edns", kubetest.OfficialChart(t, version), values)
			first, aws := r.deployment(), newAccount(t)
			private := aws.sim.AddZone("example.com", route53sim.Private())
			// Each pod runs in a subtest, at whose end it stops.
			run := func(name string, check func(*testing.T, *pod)) {
				require.True(t, t.Run(name, func(t *testing.T) {
					check(t, n.runIn(t, aws, r.namespace, r.deployment().Spec.Template.Spec))
				}))
			}
			var written int
			writesNothing := func(t *testing.T, p *pod) {
				require.Eventually(t, func() bool { return settled.MatchString(p.controller.log()) }, patience, tick)
				assert.Len(t, aws.sim.Batches(), written)
			}

			run("official", func(t *testing.T, p *pod) {
				p.requireOwned(t, "app.example.com", "own.a-app.example.com", "blue")
				p.requireOwned(t, "app.made.example.com", "own.a-app.made.example.com", "blue")
				written = len(aws.sim.Batches())
			})
			r.upgrade(append(values, ourImage))
			run("upgraded", func(t *testing.T, p *pod) {
				require.Eventually(t, func() bool { return settled.MatchString(p.controller.log()) }, patience, tick)
				require.Len(t, aws.sim.Batches(), written+1, "each claim gets the automatic id, once")
				for _, c := range aws.sim.Batches()[written].Changes {
					assert.EqualValues(t, "TXT", c.ResourceRecordSet.Type)
				}
				written++
				p.awaitMetric(t, `wanted_records\{state="ours"\} 3`)
			})
			r.rollBackTo(first)
			run("rolled back", writesNothing)
			assert.Empty(t, aws.sim.Snapshot(private).Named("app.example.com"), "--aws-zone-type reached the sidecar")
		})
	}
}

// settled matches the log of a controller that has found nothing to do in three syncs.
var settled = regexp.MustCompile(`(?s)(All records are already up to date.*){3}`)
