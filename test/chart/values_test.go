//go:build e2e

package chart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

// flagDefaults maps the variable of each of the sidecar's flags to its default.
func flagDefaults(t *testing.T) map[string]string {
	t.Helper()
	parser, err := kong.New(&config.Serve{})
	require.NoError(t, err)
	defaults := map[string]string{}
	for _, flag := range parser.Model.Flags {
		value := flag.Default
		if flag.IsBool() && value == "" {
			value = "false"
		}
		defaults[variable(flag.Name)] = value
	}
	return defaults
}

func variable(flag string) string {
	return "EXTERNAL_DNS_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// settings returns what a container's arguments and EXTERNAL_DNS_* variables set, in the form of variables.
func settings(t *testing.T, c corev1.Container) map[string]string {
	t.Helper()
	out := map[string]string{}
	for _, env := range c.Env {
		require.NotContains(t, out, env.Name)
		switch {
		case !strings.HasPrefix(env.Name, "EXTERNAL_DNS_"):
		case env.ValueFrom != nil:
			out[env.Name] = "secret " + env.ValueFrom.SecretKeyRef.Name + "/" + env.ValueFrom.SecretKeyRef.Key
		default:
			out[env.Name] = env.Value
		}
	}
	for i := 0; i < len(c.Args); i++ {
		flag, value, ok := strings.Cut(strings.TrimPrefix(c.Args[i], "--"), "=")
		switch {
		case ok:
		case i+1 < len(c.Args) && !strings.HasPrefix(c.Args[i+1], "--"):
			i++
			value = c.Args[i]
		default:
			value = "true"
		}
		out[variable(flag)] = strings.TrimPrefix(out[variable(flag)]+"\n"+value, "\n")
	}
	return out
}

func TestLint(t *testing.T) {
	t.Parallel()
	_, err := helm(t, []string{required}, "lint", "--strict", "--kube-version", "1.34.0", chartDir)
	require.NoError(t, err)
}

func TestDefaultsAreTheSidecars(t *testing.T) {
	t.Parallel()
	defaults := flagDefaults(t)
	pod := renderPod(t, "")
	got := settings(t, container(t, pod, "webhook"))
	for _, flag := range []string{"txt-owner-id", "annotation-prefix", "journal", "publish-status", "controller-pod", "managed-record-types", "interval", "chart"} {
		assert.NotEmpty(t, got[variable(flag)], flag)
		delete(got, variable(flag))
	}
	for name, value := range got {
		assert.Equal(t, defaults[name], strings.ReplaceAll(value, "\n", ","), name)
	}
	assert.Contains(t, container(t, pod, "external-dns").Args, "--webhook-provider-url=http://"+defaults[variable("listen-address")])
	assert.Equal(t, ":8080", defaults[variable("health-address")], "the probes' port")
}

func TestEveryValueReachesAFlag(t *testing.T) {
	t.Parallel()
	sidecar := container(t, renderPod(t, readFile(t, "testdata/everything.yaml")), "webhook")
	assert.Empty(t, sidecar.Args, "kubectl exec would not see an argument")
	got, defaults := settings(t, sidecar), flagDefaults(t)
	for name, value := range got {
		if assert.Contains(t, defaults, name) {
			assert.NotEqual(t, defaults[name], value, name)
		}
	}
	assert.Subset(t, got, map[string]string{
		variable("also-txt-prefix"):               "old.\n\"\"",
		variable("also-txt-suffix"):               "-old",
		variable("cluster-weight"):                "0",
		variable("deletion-guard-percent"):        "0",
		variable("deletion-guard-names"):          "1000000",
		variable("aws-requests-per-second"):       "2.5",
		variable("aws-evaluate-target-health"):    "false",
		variable("aws-zone-tags"):                 "team=a, b\nmanaged",
		variable("take-over-from"):                "blue\ngreen/west",
		variable("take-over-annotation"):          "shop,web",
		variable("cluster-health-check"):          "https://east.example.net/healthz?a=1,2",
		variable("health-check-annotation-limit"): "5",
		variable("publish-status"):                "configmap:audit/status",
		variable("deletion-guard-window"):         "0",
		variable("deletion-guard-by"):             "none",
		variable("approve-deletes"):               "a1b2c3d4\ne1234567",
	})
	assert.Contains(t, sidecar.Env, corev1.EnvVar{Name: "AWS_REGION", Value: "cn-north-1"})
}

func TestOneValueFeedsBothContainers(t *testing.T) {
	t.Parallel()
	for values, flags := range map[string][]string{
		"txtSuffix: -claim": {"txt-suffix"},
		readFile(t, "testdata/everything.yaml"): {
			"txt-owner-id", "policy", "dry-run", "registry", "txt-prefix", "txt-wildcard-replacement", "txt-encrypt-enabled",
			"txt-encrypt-aes-key", "domain-filter", "exclude-domains", "regex-domain-filter", "regex-domain-exclusion",
			"annotation-prefix", "namespace",
		},
	} {
		pod := renderPod(t, values)
		sidecar, controller := settings(t, container(t, pod, "webhook")), settings(t, container(t, pod, "external-dns"))
		for _, flag := range flags {
			assert.NotEmpty(t, sidecar[variable(flag)], flag)
			assert.Equal(t, sidecar[variable(flag)], controller[variable(flag)], flag)
		}
	}
}

func TestTheSidecarReadsTheControllersAnnotationPrefixes(t *testing.T) {
	t.Parallel()
	const current, legacy = "external-dns.kubernetes.io/", "external-dns.alpha.kubernetes.io/"
	for values, want := range map[string]string{
		"":                                    current + "\n" + legacy,
		"image: {tag: mirrored}":              current + "\n" + legacy,
		"image: {tag: v0.23.0}":               current + "\n" + legacy,
		"image: {tag: v0.21.0-eks1}":          legacy,
		"enableLegacyAnnotationPrefix: false": current,
		"annotationPrefix: " + legacy:         legacy,
		"annotationPrefix: dns.example.com/":  "dns.example.com/",
	} {
		pod := renderPod(t, values)
		controller := settings(t, container(t, pod, "external-dns"))
		read := controller[variable("annotation-prefix")]
		if controller[variable("enable-legacy-annotation-prefix")] == "true" {
			read += "\n" + legacy
		}
		assert.Equal(t, want, read, values)
		assert.Equal(t, want, settings(t, container(t, pod, "webhook"))[variable("annotation-prefix")], values)
	}
}

func TestGoAimsAtHalfOfTheMemoryLimit(t *testing.T) {
	t.Parallel()
	for limit, half := range map[string]string{"512Mi": "268435456", "1.5G": "750000000", "1073741824": "536870912"} {
		pod := renderPod(t, "provider: {webhook: {resources: {limits: {memory: "+limit+"}}}}")
		assert.Contains(t, container(t, pod, "webhook").Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: half})
	}
}

func TestExtraArgumentsAndVariables(t *testing.T) {
	t.Parallel()
	pod := renderPod(t, `
extraArgs: {min-ttl: 30s, publish-host-ip: true, exclude-unschedulable: false, once: null, kube-api-qps: 20, target-net-filter: [10.0.0.0/8, 192.0.2.0/24]}
provider:
  webhook:
    args: [--request-deadline=8s]
    env: [{name: GOMEMLIMIT, value: 300MiB}]`)
	assert.Subset(t, container(t, pod, "external-dns").Args, []string{
		"--min-ttl=30s", "--publish-host-ip", "--no-exclude-unschedulable", "--kube-api-qps=20",
		"--target-net-filter=10.0.0.0/8", "--target-net-filter=192.0.2.0/24", "--once",
	})
	sidecar := container(t, pod, "webhook")
	assert.Equal(t, []string{"--request-deadline=8s"}, sidecar.Args)
	var limits []string
	for _, env := range sidecar.Env {
		if env.Name == "GOMEMLIMIT" {
			limits = append(limits, env.Value)
		}
	}
	assert.Equal(t, []string{"300MiB"}, limits)
}

func TestTemplatesInExtraArgs(t *testing.T) {
	t.Parallel()
	const fqdn = "--fqdn-template={{.Name}}.example.com"
	for typed, want := range map[string]string{
		fqdn: fqdn,
		"--fqdn-template={{`{{.Name}}`}}.example.com":                  fqdn,
		`--fqdn-template={{ "{{" }}.Name{{ "}}" }}.example.com`:        fqdn,
		`--fqdn-template={{ printf "{{.Name}}.%s" "example.com" }}`:    fqdn,
		"--fqdn-template={{`{{.Name}}`}}.{{ .Values.global.domain }}":  fqdn,
		"\"--fqdn-template={{`{{.Name}}`}}.example.com\"":              fqdn,
		"--fqdn-template={{ .Release.Name }}.example.com":              "--fqdn-template=edns.example.com",
		`--fqdn-template={{ index .Labels "a" }}.{{.Spec.Values}}.com`: `--fqdn-template={{ index .Labels "a" }}.{{.Spec.Values}}.com`,
		"--target-template={{`{{.Name}}`}}.example.net":                "--target-template={{.Name}}.example.net",
		`--gateway-name={{ "EDGE" | lower }}`:                          "--gateway-name=edge",
	} {
		values := fmt.Sprintf("{global: {domain: example.com}, extraArgs: [%q]}", typed)
		assert.Contains(t, container(t, renderPod(t, values), "external-dns").Args, want, typed)
	}
	for values, want := range map[string]string{
		"extraArgs: {fqdn-template: '{{`{{.Name}}`}}.example.com'}":   fqdn,
		"extraArgs: {fqdn-template: ['{{.Name}}.example.com']}":       fqdn,
		"extraArgs: [--fqdn-template, '{{.Name}}.example.com']":       "{{.Name}}.example.com",
		"extraArgs: [--fqdn-template, '{{`{{.Name}}`}}.example.com']": "{{.Name}}.example.com",
	} {
		assert.Contains(t, container(t, renderPod(t, values), "external-dns").Args, want, values)
	}
	_, err := template(t, required, "extraArgs: ['--fqdn-template={{.Name}}.{{.Release.Name}}.example.com']")
	assert.ErrorContains(t, err, "quote the controller's part")
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	for typed, plain := range map[string]string{
		`{clusterWeight: "95", deletionGuard: {names: "5", percent: "10"}, aws: {apiRetries: "0", requestsPerSecond: "4", batchChangeSize: "4000"}}`: `{clusterWeight: 95, deletionGuard: {names: 5, percent: 10}, aws: {apiRetries: 0, requestsPerSecond: 4, batchChangeSize: 4000}}`,
		`{replicaCount: "0", revisionHistoryLimit: "0", terminationGracePeriodSeconds: "060", service: {port: "80"}}`:                                `{replicaCount: 0, revisionHistoryLimit: 0, terminationGracePeriodSeconds: 60, service: {port: 80}}`,
		`takeOverAnnotation: off`:                 `takeOverAnnotation: "off"`,
		`takeOverAnnotation: true`:                `takeOverAnnotation: all`,
		`deletionGuard: {by: "Zone, namespace "}`: "",
		`deletionGuard: {by: off}`:                `deletionGuard: {by: [None]}`,
		`takeOverAnnotation: []`:                  `takeOverAnnotation: "off"`,
		`takeOverAnnotation: [a, b]`:              `takeOverAnnotation: "a,b"`,
		`{takeOverAnnotation: false, healthCheckAnnotationLimit: "0", waitForZones: true, job: null, publishStatus: null}`: "",
		`job: {command: " Doctor", id: 1}`:        `job: {command: [doctor], id: "1"}`,
		`job: {command: ""}`:                      "",
		`{deleteGrace: 0, alsoTxtPrefixes: old.}`: `{deleteGrace: "0", alsoTxtPrefixes: [old.]}`,
		`{image: {tag: null}, terminationGracePeriodSeconds: null, replicaCount: null, registry: null, kubeEvents: null}`: "",
		`{image: {tag: ""}, serviceAccount: null, rbac: null, service: null, serviceMonitor: null, prometheusRule: null}`: "",
	} {
		want, err := template(t, required, plain)
		require.NoError(t, err, plain)
		got, err := template(t, required, typed)
		require.NoError(t, err, typed)
		assert.Equal(t, want, got, typed)
	}
	deployment := renderOne[appsv1.Deployment](t, "Deployment", "{revisionHistoryLimit: null, txtEncryption: null, deletionGuard: null, aws: {batchChangeSize: 4000}}")
	assert.Nil(t, deployment.Spec.RevisionHistoryLimit)
	assert.Equal(t, "4000", settings(t, container(t, deployment.Spec.Template.Spec, "webhook"))[variable("aws-batch-change-size")])
}

func TestALimitCapsTheDefaultRequest(t *testing.T) {
	t.Parallel()
	for limit, want := range map[string]string{"50Mi": "50Mi", "130M": "130M", "100000000": "100M", "0.5Gi": "128Mi", "1G": "128Mi", "2e9": "128Mi"} {
		requests := container(t, renderPod(t, "resources: {limits: {cpu: 1, memory: "+limit+"}}"), "external-dns").Resources.Requests
		assert.Equal(t, want, requests.Memory().String(), limit)
		assert.Equal(t, "20m", requests.Cpu().String())
	}
}

func TestOtherNamingsGoToTheSidecarAlone(t *testing.T) {
	t.Parallel()
	pod := renderPod(t, "{alsoTxtPrefixes: [''], alsoTxtSuffixes: [-a, -b], alsoTxtKeys: [{secretName: old}, {secretName: theirs, secretKey: k}]}")
	assert.Equal(t, container(t, renderPod(t, ""), "external-dns"), container(t, pod, "external-dns"))
	assert.Subset(t, settings(t, container(t, pod, "webhook")), map[string]string{variable("also-txt-prefix"): `""`, variable("also-txt-suffix"): "-a\n-b"})

	cluster := kubetest.Start(t)
	cluster.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: old, namespace: dns}, stringData: {aes-key: first}}")
	cluster.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: theirs, namespace: dns}, stringData: {k: second}}")
	_, env := cluster.Resolve(t, "dns", container(t, pod, "webhook"))
	assert.Contains(t, env, variable("also-txt-aes-key")+"=first\nsecond")
}

func TestNativeSidecarSwitch(t *testing.T) {
	t.Parallel()
	pod := renderPod(t, "waitForZones: 0")
	require.Len(t, pod.InitContainers, 1)
	native := pod.InitContainers[0]
	assert.Equal(t, new(corev1.ContainerRestartPolicyAlways), native.RestartPolicy)
	assert.Equal(t, "/healthz", native.StartupProbe.HTTPGet.Path, "the controller must wait for the listener, but not for AWS")

	pod = renderPod(t, "{nativeSidecar: false, waitForZones: 0}")
	assert.Empty(t, pod.InitContainers)
	native.RestartPolicy = nil
	assert.Equal(t, native, pod.Containers[0])

	old := []string{"template", chartDir, "--kube-version", "v1.28.15-eks-1"}
	_, err := helm(t, []string{required}, old...)
	assert.ErrorContains(t, err, "set nativeSidecar to false")
	_, err = helm(t, []string{required, "nativeSidecar: false"}, old...)
	assert.NoError(t, err)
}

func TestIRSA(t *testing.T) {
	t.Parallel()
	const values = "serviceAccount: {name: route53, annotations: {eks.amazonaws.com/role-arn: 'arn:aws:iam::111122223333:role/dns'}}"
	account := renderOne[corev1.ServiceAccount](t, "ServiceAccount", values)
	assert.Equal(t, "arn:aws:iam::111122223333:role/dns", account.Annotations["eks.amazonaws.com/role-arn"])
	assert.Equal(t, "route53", account.Name)
	assert.Equal(t, "route53", renderPod(t, values).ServiceAccountName)
}

func TestRBACGrantsOnlyWhatTheSourcesNeed(t *testing.T) {
	t.Parallel()
	const extra = "rbac: {additionalPermissions: [{apiGroups: [example.com], resources: [hosts], verbs: [list]}]}"
	assert.Equal(t, []rbacv1.PolicyRule{
		{APIGroups: []string{"networking.k8s.io"}, Resources: []string{"ingresses"}, Verbs: []string{"get", "list", "watch"}},
		{APIGroups: []string{"events.k8s.io"}, Resources: []string{"events"}, Verbs: []string{"create"}},
		{APIGroups: []string{"example.com"}, Resources: []string{"hosts"}, Verbs: []string{"list"}},
	}, renderOne[rbacv1.ClusterRole](t, "ClusterRole", "sources: [ingress, unstructured]\n"+extra).Rules)

	const narrow = "{namespaced: true, sourceNamespace: shop, serviceTypeFilter: [LoadBalancer], journal: {enabled: false}, publishStatus: {enabled: false}}"
	assert.Empty(t, render[rbacv1.ClusterRole](t, "ClusterRole", narrow))
	assert.Equal(t, "shop", renderOne[rbacv1.Role](t, "Role", narrow).Namespace)
}

func TestMistakesAreRefused(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"txtOwnerId: ''": "txtOwnerId is required",
		"policy: null":   "policy is required",
		"{txtOwnerId: default, clusterWeight: 0}":                            "set clusterId",
		"{txtOwnerId: default, healthCheckAnnotationLimit: '1'}":             "set clusterId",
		"{txtOwnerId: default, clusterHealthCheck: 'https://a.example.net'}": "set clusterId",
		"provider: {webhook: {image: {repository: ''}}}":                     "build and push one",
		"{txtPrefix: a, txtSuffix: b}":                                       "set only one",
		"txtEncryption: {enabled: true}":                                     "txtEncryption.secretName",
		"sourceNamespace: shop":                                              "set namespaced",
		"serviceAccount: {create: false}":                                    "serviceAccount.name",
		"image: {tag: v0.22.0}":                                              "set annotationPrefix",
		"extraContainers: [{name: webhook}]":                                 "rename or remove",
		"service: {port: 8080}":                                              "another port",
		"{service: {enabled: false}, serviceMonitor: {enabled: true}}":       "set service.enabled",
		"secretConfiguration: {enabled: true}":                               "set secretConfiguration.mountPath",
		"sources: [ingres]":                                                  "check its spelling",
		"prometheusRule: {enabled: true}":                                    "serviceMonitor.enabled",
		"prometheusRule: {enabled: true, selector: a='b', disabled: [Twin]}": "names no alert: Twin",

		// A setting for one container alone.
		"extraArgs: [--dry-run]":                                   "set dryRun",
		"extraArgs: {dry-run: true}":                               "set dryRun",
		"env: [{name: EXTERNAL_DNS_DRY_RUN, value: '1'}]":          "set dryRun",
		"provider: {webhook: {args: [--no-dry-run]}}":              "set dryRun",
		"provider: {webhook: {args: [--txt-owner-id, other]}}":     "set txtOwnerId",
		"extraArgs: [--txt-prefix=a]":                              "set fromOfficialChart to true",
		"extraArgs: [--adopt=always]":                              "set adopt",
		"extraArgs: [--request-deadline=8s]":                       "provider.webhook.args",
		"extraArgs: ['--webhook-provider-url=http://localhost:9']": "its own sidecar",
		"extraArgs: [--zone-id-filter=Z1]":                         "set aws.zoneIds",
		"extraArgs: [--aws-zone-type=public]":                      "does not call AWS",
		"env: [{name: AWS_DEFAULT_REGION, value: us-east-1}]":      "provider.webhook.env",

		// The journal.
		"provider: {webhook: {args: ['--journal=file:/a']}}": "set journal.location",
		"journal: {location: dns/journal}":                   "write configmap:NAMESPACE/NAME",
		"journal: {location: 'configmap:journal'}":           "write configmap:NAMESPACE/NAME",
		"journal: {location: 'configmap:dns/Journal'}":       "in lower case",
		"journal: {location: 'file:/data/journal'}":          "mount one at /data",
		"{journal: {location: 'file:/data/journal'}, provider: {webhook: {extraVolumeMounts: [{name: a, mountPath: /dat}, {name: b, mountPath: /data, readOnly: true}]}}}": "mount one at /data",

		// The status.
		"publishStatus: {location: 'file:/status'}":                       "write configmap:NAMESPACE/NAME",
		"publishStatus: {location: 'configmap:dns/edns-journal'}":         "the journal's ConfigMap",
		"provider: {webhook: {args: ['--publish-status=configmap:a/b']}}": "set publishStatus.location",

		// The Job.
		"job: {command: [status]}":                          "kubectl -n dns describe configmap edns-status",
		"job: {command: [plan]}":                            "needs the controller's binary",
		"job: {command: [explain, a.example.com]}":          "records, doctor and history",
		"job: {command: [Approve-Deletes]}":                 "set the value approveDeletes",
		"job: {command: [retire, --from=blue, '*', --yes]}": "set job.until",
		"job: {command: [drain, --yes=true], until: ' '}":   "set job.until",
		"job: {command: [serve]}":                           "a command and its arguments",
		"job: {command: [--dry-run, doctor]}":               "a command and its arguments",
		"job: {command: ['']}":                              "a command and its arguments",
		"job: {command: [/webhook, doctor]}":                "a command and its arguments",
		"job: {command: records --from=blue}":               "a command and its arguments",
		"job: {command: [records, --from, 007]}":            "command",
		"{job: {command: [history]}, journal: {location: 'file:/data/journal'}, extraVolumes: [{name: a, emptyDir: {}}], provider: {webhook: {extraVolumeMounts: [{name: a, mountPath: /data}]}}}": "would not share",

		// The schema.
		"waitForZones: 300":                   "waitForZones",
		"waitForZones: -1m":                   "waitForZones",
		"takeOverAnnotation: [no]":            "takeOverAnnotation",
		"clusterHealthCheck: a.example.net":   "clusterHealthCheck",
		"healthCheckAnnotationLimit: -1":      "healthCheckAnnotationLimit",
		"journal: false":                      "journal",
		"approveDeletes: [12345678]":          "approveDeletes",
		"approveDeletes: [all]":               "approveDeletes",
		"approveDeletes: a1b2c3d4,e1234567":   "approveDeletes",
		"deletionGuard: {window: 1d}":         "window",
		"deletionGuard: {by: [cluster]}":      "namespace",
		"deletionGuard: {by: [zone, none]}":   "both, or none",
		"deletionGuard: {by: ''}":             "both, or none",
		"deletionGuard: {by: []}":             "as none",
		"dryrun: true":                        "dryrun",
		"dryRun: 'false'":                     "dryRun",
		"dryRun: null":                        "dryRun",
		"aws: {zonetype: public}":             "zonetype",
		"provider: {name: google}":            "only Route 53",
		"policy: upsert":                      "policy",
		"txtOwnerId: 111122223333":            "txtOwnerId",
		"txtOwnerId: 'blue '":                 "txtOwnerId",
		"domainFilters: ['a.com,b.com']":      "domainFilters",
		"txtOwnerId: ｂｌｕｅ":                    "txtOwnerId",
		"domainFilters: ['']":                 "domainFilters",
		"annotationPrefix: dns.example.com":   "annotationPrefix",
		"deleteGrace: 1d":                     "deleteGrace",
		"clusterWeight: '256'":                "from 0 to 255",
		"clusterWeight: heavy":                "from 0 to 255",
		"deleteGrace: 30":                     "deleteGrace",
		"aws: {batchChangeSize: '0'}":         "batchChangeSize",
		"deletionGuard: {percent: '101'}":     "percent",
		"replicaCount: '2'":                   "replicaCount",
		"alsoTxtSuffixes: ['']":               "alsoTxtSuffixes",
		"alsoTxtKeys: [{secretKey: a}]":       "secretName",
		"clusterWeight: 256":                  "clusterWeight",
		"replicaCount: 2":                     "replicaCount",
		"extraArgs: ['--txt-owner-id other']": "extraArgs",
	} {
		_, err := template(t, required, values)
		assert.ErrorContains(t, err, want, values)
	}
	_, err := template(t, required, "{txtOwnerId: default, aws: {requestsPerSecond: '2.5'}, approveDeletes: a1b2c3d4, deletionGuard: {by: zone}}")
	assert.NoError(t, err)
}

func TestEveryValueIsInTheManual(t *testing.T) {
	t.Parallel()
	var values map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, chartDir+"/values.yaml")), &values))
	manual := readFile(t, root+"docs/reference/flags.md") + readFile(t, root+"docs/design/chart.md") + readFile(t, root+"docs/install.md")
	for name := range values {
		assert.True(t, strings.Contains(manual, "`"+name+"`") || strings.Contains(manual, "`"+name+"."), name)
	}
	for name := range values["aws"].(map[string]any) {
		assert.True(t, strings.Contains(manual, "`aws."+name+"`"), "aws."+name)
	}
}

func TestTheControllerMayHaveAVariableThatOnlyTheSidecarReads(t *testing.T) {
	t.Parallel()
	_, err := template(t, required, "env: [{name: EXTERNAL_DNS_ADOPT, value: matching}, {name: EXTERNAL_DNS_REQUEST_DEADLINE, value: 8s}]")
	require.NoError(t, err)
}
