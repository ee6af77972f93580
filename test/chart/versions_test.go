//go:build e2e

package chart

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

// controllers lists the supported versions that changed the flags, oldest first. hack/install-tools.sh downloads them.
var controllers = []string{"v0.15.0", "v0.15.1", "v0.16.0", "v0.17.0", "v0.18.0", "v0.19.0", "v0.20.0", "v0.21.0", "v0.22.0", "v0.23.0", "v0.24.0"}

var (
	flagDeclaration = regexp.MustCompile(`(?:\.Flag|\bb\.\w+Var)\(\s*"([a-z0-9-]+)"`)
	otherProviders  = regexp.MustCompile(`^(akamai|alibaba|aws-sd|azure|bluecat|cf|cloudflare|coredns|digitalocean|dyn|exoscale|godaddy|google|ibmcloud|infoblox|inmemory|ns1|oci|ovh|pdns|pihole|plural|rcodezero|rfc2136|scaleway|tencent|transip)-`)
)

// flagsOf reads a controller's flags from its source.
func flagsOf(t *testing.T, version string) (flags []string) {
	t.Helper()
	for _, match := range flagDeclaration.FindAllStringSubmatch(readFile(t, kubetest.Source(t, version)+"/pkg/apis/externaldns/types.go"), -1) {
		if !otherProviders.MatchString(match[1]) {
			flags = append(flags, match[1])
		}
	}
	require.Contains(t, flags, "webhook-provider-url", version)
	return flags
}

func TestTheTableOfControllerFlagsFollowsTheSource(t *testing.T) {
	t.Parallel()
	type span struct{ From, Until string }
	want := map[string]span{}
	before := flagsOf(t, controllers[0])
	for _, version := range controllers[1:] {
		now := flagsOf(t, version)
		for _, flag := range slices.Concat(before, now) {
			if !slices.Contains(before, flag) {
				want[flag] = span{From: version}
			} else if !slices.Contains(now, flag) {
				want[flag] = span{want[flag].From, version}
			}
		}
		before = now
	}
	var table map[string]span
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, chartDir+"/files/controller-flags.yaml")), &table))
	assert.Equal(t, want, table)
}

func TestEachControllerGetsOnlyFlagsThatItHas(t *testing.T) {
	t.Parallel()
	const controllerValues = `{annotationPrefix: external-dns.alpha.kubernetes.io/, triggerLoopOnEvent: true, labelFilter: a=b, annotationFilter: a=b,
  ingressClasses: [alb], serviceTypeFilter: [LoadBalancer], managedRecordTypes: [A], gatewayNamespace: edge}`
	for _, version := range controllers {
		has := flagsOf(t, version)
		sets := [][]string{{readFile(t, "testdata/everything.yaml"), controllerValues}, {"enableLegacyAnnotationPrefix: false"}}
		if version != "v0.22.0" {
			sets = append(sets, nil)
		}
		for _, values := range sets {
			pod := podOf(t, slices.Concat([]string{required, "image: {tag: " + version + "}"}, values)...)
			for _, arg := range container(t, pod, "external-dns").Args {
				flag, _, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
				assert.Contains(t, has, flag, version)
			}
		}
	}
}

func TestTheVersionInATag(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("0", 64)
	// The flags for annotation prefixes came in v0.20 and v0.23, so their number tells the version.
	for values, want := range map[string]int{
		"image: {tag: v0.19.0}":                               0,
		"image: {tag: 0.19.0-debian-12-r3}":                   0,
		"image: {tag: v0.19}":                                 0,
		"image: {tag: v20250101-v0.19.0-12-gabcdef}":          0,
		"image: {tag: 'v0.19.0@" + digest + "'}":              0,
		"image: {tag: v0.19.0, digest: '" + digest + "'}":     0,
		"{image: {tag: mirrored}, controllerVersion: 0.19.0}": 0,
		"{image: {tag: 0.1.7}, controllerVersion: v0.21.0}":   1,
		"image: {tag: v0.20.0-rc.1}":                          1,
		"image: {tag: v0.23.0}":                               2,
		"image: {tag: v0.31.2}":                               2,
		"image: {tag: v1.0.0}":                                2,
		"image: {tag: latest}":                                2,
	} {
		args := strings.Join(container(t, renderPod(t, values), "external-dns").Args, " ")
		assert.Equal(t, want, strings.Count(args, "annotation-prefix"), values)
	}
}

func TestWhatAControllerLacksIsRefused(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"image: {tag: v0.14.2}": "set image.tag to v0.15.0 or later",
		"{image: {tag: v0.19.0}, annotationPrefix: dns.example.com/}": "remove annotationPrefix",
		"{image: {tag: v0.20.0}, enableGatewayListenerSets: true}":    "remove enableGatewayListenerSets",
		"{image: {tag: v0.21.0}, registry: crd}":                      "no crd registry",
		"{image: {tag: v0.18.0}, extraArgs: {events-emit: x}}":        "set image.tag to v0.19.0 or later",
		"extraArgs: [--no-txt-new-format-only]":                       "went in v0.18.0",
		"{image: {tag: latest}, fromOfficialChart: true}":             "set controllerVersion",
	} {
		_, err := template(t, required, values)
		assert.ErrorContains(t, err, want, values)
	}
}

func TestRBACFollowsWhatEachControllerReadsForServices(t *testing.T) {
	t.Parallel()
	for _, version := range controllers {
		source := readFile(t, kubetest.Source(t, version)+"/source/service.go")
		role := renderOne[rbacv1.ClusterRole](t, "ClusterRole", "{enableLegacyAnnotationPrefix: false, serviceTypeFilter: [LoadBalancer], image: {tag: "+version+"}}")
		granted := slices.Collect(maps.Keys(readable(role.Rules)))
		assert.Equal(t, strings.Contains(source, ".V1().Endpoints()"), slices.Contains(granted, "/endpoints"), version)
		if strings.Contains(source, "\n\tnodeInformer.Informer()") { // whatever the filter
			assert.Contains(t, granted, "/nodes", version)
		}
	}
}

// readable returns what rules allow to list, as GROUP/RESOURCE.
func readable(rules []rbacv1.PolicyRule) map[string]bool {
	out := map[string]bool{}
	for _, rule := range rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				if slices.Contains(rule.Verbs, "list") {
					out[group+"/"+resource] = true
				}
			}
		}
	}
	return out
}
