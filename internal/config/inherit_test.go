package config_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
)

// podWith returns a pod in the namespace dns. Each argument is the rest of a container, in YAML.
func podWith(t *testing.T, controller, sidecar string) *corev1.Pod {
	t.Helper()
	return podOf(t, fmt.Sprintf("containers: [{name: external-dns, %s}, {name: webhook, %s}]", controller, sidecar))
}

func podOf(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{metadata: {namespace: dns}, spec: {"+spec+"}}"), pod))
	return pod
}

// inherit completes our own flags, of which NAME=VALUE is a variable, and returns the settings.
func inherit(t *testing.T, pod *corev1.Pod, serves bool, own string) (map[string]any, config.Inheritance, error) {
	t.Helper()
	var args []string
	for word := range strings.FieldsSeq(own) {
		if name, value, _ := strings.Cut(word, "="); strings.HasPrefix(word, "--") {
			args = append(args, word)
		} else {
			t.Setenv(name, value)
		}
	}
	ctx, err := kong.Must(&config.Serve{}, kong.DefaultEnvars(config.EnvPrefix), config.Decimals()).Parse(args)
	require.NoError(t, err)
	got, err := config.Inherit(ctx, pod, serves)
	return config.Settings(ctx), got, err
}

const (
	fromSecret = "valueFrom: {secretKeyRef: {name: s, key: k}}"
	secretEnv  = "envFrom: [{secretRef: {name: aws}}]"
	mapEnv     = "envFrom: [{configMapRef: {name: settings}}]"
)

func TestWhatIsInherited(t *testing.T) {
	for name, c := range map[string]struct {
		controller, sidecar, own string
		command                  bool
		want                     string
	}{
		"the controller's defaults": {want: "txt-owner-id=default managed-record-types=[A AAAA CNAME] policy=sync aws-batch-change-interval=0s"},
		"command and args": {
			controller: "command: [/bin/tini, --, external-dns, --txt-owner-id, b], args: [--events, --policy=upsert-only, --unknown, x]",
			want:       "txt-owner-id=b policy=upsert-only",
		},
		"our own flag and variable win": {
			controller: "args: [--zone-id-filter=Z1, --policy=sync, --aws-prefer-cname, --aws-assume-role=r]",
			own:        "--zone-id-filter=Z2 EXTERNAL_DNS_POLICY=create-only --no-aws-prefer-cname --aws-assume-role=",
			want:       "zone-id-filter=[Z2] policy=create-only aws-prefer-cname=false aws-assume-role=",
		},
		"a regex does not widen our own list": {
			controller: "args: [--regex-domain-filter=.]", own: "--domain-filter=a.test", want: "regex-domain-filter= domain-filter=[a.test]",
		},
		"references": {
			controller: `args: ["--txt-owner-id=$(B)", "--namespace=$(NS)", "--regex-domain-filter=a$$|b$", "--ingress-class=$(S)", --label-filter, "$(S)"],
				env: [{name: A, value: x}, {name: A, value: a}, {name: B, value: "$(A)-b"}, {name: S, ` + fromSecret + `},
				{name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]`,
			want: "txt-owner-id=a-b namespace=[dns] regex-domain-filter=a$|b$",
		},
		"types that the controller cannot match": {
			controller: `args: [--exclude-record-types=aaaa, "--exclude-record-types=A,MX", --exclude-record-types=NS]`,
			want:       "exclude-record-types=[NS]",
		},
		"the legacy prefix": {
			controller: "args: [--annotation-prefix=dns.test/, --enable-legacy-annotation-prefix]",
			want:       "annotation-prefix=[dns.test/ external-dns.alpha.kubernetes.io/]",
		},
		"a hidden value that we have too": {
			controller: "env: [{name: EXTERNAL_DNS_TXT_PREFIX, " + fromSecret + "}]", own: "EXTERNAL_DNS_TXT_PREFIX=p", want: "txt-prefix=p",
		},
		"a hidden variable behind an argument": {
			controller: "args: [--txt-prefix=p], env: [{name: EXTERNAL_DNS_TXT_PREFIX, " + fromSecret + "}]", want: "txt-prefix=p",
		},
		"an envFrom that we have too":     {controller: mapEnv, sidecar: mapEnv, want: "txt-owner-id=default"},
		"an envFrom that can set no flag": {controller: "envFrom: [{prefix: AWS_, configMapRef: {name: m}}]", want: "txt-owner-id=default"},
		"beside a Secret, no default":     {controller: secretEnv + ", args: [--dry-run]", want: "txt-owner-id= managed-record-types=[] dry-run=true"},
		"the controller's dry run":        {controller: "args: [--dry-run]", own: "--no-dry-run", want: "dry-run=true"},
		"our dry run":                     {controller: "args: [--no-dry-run]", own: "EXTERNAL_DNS_DRY_RUN=true", want: "dry-run=true"},
		"a command in a dry run":          {controller: "args: [--dry-run]", own: "EXTERNAL_DNS_DRY_RUN=false", command: true, want: "dry-run=true"},
		"a command that is told to write": {controller: "args: [--dry-run]", own: "--no-dry-run", command: true, want: "dry-run=false"},
		"a command has the sidecar's args": {
			controller: "args: [--zone-id-filter=Z1]", sidecar: `args: [--zone-id-filter=Z2, --dry-run, "--cluster-id=$(ID)", --txt-prefix=p]`,
			own: "ID=blue --txt-prefix=typed", command: true, want: "zone-id-filter=[Z2] dry-run=true cluster-id=blue txt-prefix=typed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			settings, _, err := inherit(t, podWith(t, c.controller, c.sidecar), !c.command, c.own)
			require.NoError(t, err)
			var got []string
			for word := range strings.FieldsSeq(c.want) {
				if flag, _, ok := strings.Cut(word, "="); ok {
					got = append(got, fmt.Sprintf("%s=%v", flag, settings[flag]))
				}
			}
			require.Equal(t, c.want, strings.Join(got, " "))
		})
	}
}

func TestWhatThePodDoesNotShowIsRefused(t *testing.T) {
	for controller, message := range map[string]string{
		"env: [{name: EXTERNAL_DNS_DRY_RUN, " + fromSecret + "}]":                   "give the sidecar EXTERNAL_DNS_DRY_RUN too",
		"env: [{name: EXTERNAL_DNS_EXCLUDE_RECORD_TYPES, " + fromSecret + "}]":      "EXTERNAL_DNS_EXCLUDE_RECORD_TYPES",
		`args: ["--domain-filter=a.$(D)"], env: [{name: D, ` + fromSecret + "}]":    "EXTERNAL_DNS_DOMAIN_FILTER",
		`args: [--txt-owner-id, "$(UNSET)"]`:                                        "EXTERNAL_DNS_TXT_OWNER_ID",
		`env: [{name: EXTERNAL_DNS_POLICY, value: "$(P)"}, {name: P, value: sync}]`: "EXTERNAL_DNS_POLICY",
		`args: [--events, "$(MORE)"]`:                                               `"$(MORE)" in the controller's command may stand for any flag`,
		`args: ["--$(FLAG)"]`:                                                       "may stand for any flag",
		`args: ["@/etc/flags"]`:                                                     "may stand for any flag",
		`command: [sh, -ec, "external-dns --dry-run"]`:                              "may stand for any flag",
		`env: [{name: EXTERNAL_DNS_DRY_RUN, value: maybe}]`:                         "the controller's --dry-run",
		mapEnv: `ConfigMap "settings" may set any flag; give the sidecar the same envFrom`,
	} {
		_, _, err := inherit(t, podWith(t, controller, ""), true, "")
		require.ErrorContains(t, err, message, controller)
	}
	_, got, err := inherit(t, podWith(t, secretEnv, ""), true, "")
	require.NoError(t, err)
	require.Contains(t, got.Unread, "Secret aws is not read")
}

func TestWhichContainerIsTheController(t *testing.T) {
	const webhook = "args: [--provider=webhook, --txt-owner-id=b]"
	for _, spec := range []string{
		"containers: [{name: external-dns, args: [--provider=aws, --txt-owner-id=a]}, {name: second, " + webhook + "}]",
		"containers: [{name: proxy}, {name: dns, image: 'r.test:5000/external-dns@sha256:00', args: [--txt-owner-id=b]}]",
		"initContainers: [{name: once, " + webhook + "}], containers: [{name: dns, " + webhook + "}]",
		"initContainers: [{name: dns, restartPolicy: Always, " + webhook + "}], containers: [{name: webhook}]",
	} {
		settings, _, err := inherit(t, podOf(t, spec), true, "")
		require.NoError(t, err, spec)
		require.Equal(t, "b", settings["txt-owner-id"], spec)
	}
	_, _, err := inherit(t, podOf(t, "containers: [{name: job, image: external-dns-route53-webhook}]"), true, "")
	require.ErrorIs(t, err, config.ErrNoController)
	_, _, err = inherit(t, podOf(t, "containers: [{name: a, "+webhook+"}, {name: b, "+webhook+"}]"), true, "")
	require.ErrorContains(t, err, "both look like the controller")
}

// randomController spells each flag in one of the ways that external-dns accepts, or not at all, and sets its variables.
func randomController(t *testing.T, random *rand.Rand) corev1.Container {
	c := corev1.Container{Name: "external-dns", Args: []string{"--provider", "webhook", "--source=ingress"}}
	setenv := func(flag, value string) {
		name := "EXTERNAL_DNS_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
		t.Setenv(name, value)
	}
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	for _, flag := range []string{"dry-run", "events", "aws-evaluate-target-health"} {
		setenv(flag, pick("", "", "1", "t", "TRUE", "0", "F", "false"))
		c.Args = append(c.Args, strings.Fields(pick("", "--"+flag, "--no-"+flag))...)
	}
	for _, line := range []string{
		"txt-owner-id a b=c", "label-filter a=b c", "policy create-only upsert-only",
		"zone-id-filter Z1 Z2 Z3", "aws-zone-tags a=b,c d e=f", "managed-record-types A TXT MX",
	} {
		flag, values := strings.Fields(line)[0], strings.Fields(line)[1:]
		most := len(values) - 1 // two values mark a flag that cannot be repeated
		setenv(flag, pick("", strings.Join(values[:most], pick("\n", "\r\n"))+strings.Repeat("\n", random.IntN(most))))
		for range random.IntN(most + 1) {
			c.Args = append(c.Args, strings.Fields("--"+flag+pick("=", " ")+pick(values...))...)
		}
	}
	return c
}

func TestFlagsAreReadAsTheControllerReadsThem(t *testing.T) {
	for seed := range uint64(100) {
		var controller corev1.Container
		theirs := externaldns.NewConfig()
		t.Run("its own parser", func(t *testing.T) { // the variables end with the subtest
			controller = randomController(t, rand.New(rand.NewPCG(seed, 0)))
			require.NoError(t, theirs.ParseFlags(controller.Args))
		})
		ours, _, err := inherit(t, &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{controller}}}, true, "")
		require.NoError(t, err)
		for flag, want := range map[string]any{
			"dry-run": theirs.DryRun, "aws-evaluate-target-health": theirs.AWSEvaluateTargetHealth, "txt-owner-id": theirs.TXTOwnerID,
			"policy": theirs.Policy, "zone-id-filter": theirs.ZoneIDFilter, "aws-zone-tags": theirs.AWSZoneTagFilter,
			"managed-record-types": theirs.ManagedDNSRecordTypes,
		} {
			if list, ok := want.([]string); ok && slices.Equal(list, []string{""}) {
				want = []string(nil)
			}
			require.Equal(t, want, ours[flag], "--%s of %v %v", flag, controller.Args, controller.Env)
		}
	}
}
