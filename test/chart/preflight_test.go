//go:build e2e

package chart

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestACommandsPodIsLikeTheSidecarAndNotTakenForIt(t *testing.T) {
	t.Parallel()
	manifest, err := template(t, required, readFile(t, "testdata/everything.yaml"), `
preflight: {zone: Z1}
job: {command: [doctor]}
networkPolicy: {enabled: true, extraEgress: [{ports: [{port: 3128}]}]}
podLabels: {budget: dns}
podAnnotations: {iam.amazonaws.com/role: dns}
extraVolumes: [{name: aws, secret: {secretName: aws}}]
provider: {webhook: {extraVolumeMounts: [{name: aws, mountPath: /aws}]}}`)
	require.NoError(t, err)
	test, pod := objectsOf[corev1.Pod](t, "Pod", manifest)[0], objectsOf[appsv1.Deployment](t, "Deployment", manifest)[0].Spec.Template
	assert.Equal(t, "test", test.Annotations["helm.sh/hook"])
	access := func(spec corev1.PodSpec, name string) []any {
		c := container(t, spec, name)
		return []any{spec.ServiceAccountName, spec.SecurityContext, spec.Volumes, c.Image, c.Env, c.VolumeMounts, c.SecurityContext}
	}
	egress := func(of labels.Set) (rules []networkingv1.NetworkPolicyEgressRule) {
		for _, policy := range objectsOf[networkingv1.NetworkPolicy](t, "NetworkPolicy", manifest) {
			if labels.SelectorFromSet(policy.Spec.PodSelector.MatchLabels).Matches(of) {
				rules = append(rules, policy.Spec.Egress...)
			}
		}
		return rules
	}
	assert.Len(t, egress(pod.Labels), 3)
	for name, command := range map[string]corev1.PodTemplateSpec{
		"preflight": {ObjectMeta: test.ObjectMeta, Spec: test.Spec},
		"webhook":   objectsOf[batchv1.Job](t, "Job", manifest)[0].Spec.Template,
	} {
		assert.Equal(t, access(pod.Spec, "webhook"), access(command.Spec, name))
		assert.Equal(t, "dns", command.Annotations["iam.amazonaws.com/role"])
		for key, value := range pod.Labels {
			assert.NotEqual(t, value, command.Labels[key], "a selector of %s would take it", key)
		}
		assert.Equal(t, egress(pod.Labels), egress(command.Labels))
	}
}

func TestHelmTestRunsPreflight(t *testing.T) {
	t.Parallel()
	n, aws := startNode(t), newAccount(t)
	n.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: dns, labels: {pod-security.kubernetes.io/enforce: restricted}}}")
	run := func(values string) (string, error) {
		_, err := n.Helm(t, "dns", []string{required, values}, "upgrade", "--install", "edns", chartDir)
		require.NoError(t, err)
		hooks, err := n.Helm(t, "dns", nil, "get", "hooks", "edns")
		require.NoError(t, err)
		pod := objectsOf[corev1.Pod](t, "Pod", hooks)[0]
		require.NoError(t, n.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
		require.Equal(t, []string{"/webhook"}, pod.Spec.Containers[0].Command)
		args, env := n.Resolve(t, "dns", pod.Spec.Containers[0])
		cmd := exec.CommandContext(t.Context(), n.sidecar, args...)
		cmd.Env = append(env, aws.env(t)...)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}

	_, err := n.Helm(t, "dns", []string{required}, "install", "edns", chartDir)
	require.NoError(t, err)
	_, err = n.Helm(t, "dns", nil, "test", "edns", "--timeout=10s")
	require.NoError(t, err, "with no zone there is nothing to test")

	out, err := run("{preflight: {zone: " + aws.zone + "}, provider: {webhook: {args: [--aws-zone-type, private, --request-deadline=8s]}}}")
	require.Error(t, err)
	assert.Contains(t, out, "is left out", "the sidecar's arguments count too")
	assert.Empty(t, aws.sim.Batches())

	before := aws.sim.Sets(aws.zone)
	out, err = run("preflight: {zone: " + aws.zone + "}")
	require.NoError(t, err, out)
	assert.NotEmpty(t, aws.sim.Batches())
	assert.Equal(t, before, aws.sim.Sets(aws.zone))
}
