//go:build e2e

package chart

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// jobs stands in for the Job controller and a kubelet, in the namespace dns.
type jobs struct {
	*node
	*account
	t          *testing.T
	kubeconfig string
}

// runNew runs each Job that has not run, as a local process, and returns what they printed.
func (j *jobs) runNew() (logs []string) {
	t := j.t
	var list batchv1.JobList
	require.NoError(t, j.Client.List(t.Context(), &list, client.InNamespace("dns")))
	for _, job := range list.Items {
		if job.Status.StartTime != nil {
			continue
		}
		spec := job.Spec.Template.Spec
		require.Equal(t, []any{int32(0), corev1.RestartPolicyNever}, []any{*job.Spec.BackoffLimit, spec.RestartPolicy})
		require.Nil(t, job.Spec.TTLSecondsAfterFinished)
		admitted := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "dns", Name: job.Name, Labels: job.Spec.Template.Labels}, Spec: *spec.DeepCopy()}
		require.NoError(t, j.Client.Create(t.Context(), admitted, client.DryRunAll))

		args, env := j.Resolve(t, "dns", spec.Containers[0])
		cmd := exec.CommandContext(t.Context(), j.sidecar, args...)
		cmd.Env = append(append(env, j.env(t)...), "EXTERNAL_DNS_KUBECONFIG="+j.ServiceAccount(t, "dns", spec.ServiceAccountName).Kubeconfig,
			"EXTERNAL_DNS_LISTEN_ADDRESS="+j.url[len("http://"):]) // ours, and no sidecar
		out, err := cmd.CombinedOutput()
		logs = append(logs, string(out))

		now := metav1.Now()
		job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1}
		conditions := []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
		if err != nil {
			job.Status, conditions = batchv1.JobStatus{StartTime: &now, Failed: 1}, []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
		}
		for _, condition := range conditions {
			job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: condition, Status: corev1.ConditionTrue})
		}
		require.NoError(t, j.Client.Status().Update(t.Context(), &job))
	}
	return logs
}

// helm runs helm, which waits for a Job, and the Jobs that it makes.
func (j *jobs) helm(values []string, args ...string) (out string, logs []string, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		out, err = helm(j.t, values, append(args, "--namespace=dns", "--kubeconfig="+j.kubeconfig, "--timeout=2m")...)
	}()
	for {
		select {
		case <-done:
			return out, append(logs, j.runNew()...), err
		case <-time.After(tick):
			logs = append(logs, j.runNew()...)
		}
	}
}

// runs demands that helm succeeds, and makes so many Jobs.
func (j *jobs) runs(n int, values []string, args ...string) (out string, logs []string) {
	j.t.Helper()
	out, logs, err := j.helm(values, args...)
	require.NoError(j.t, err, logs)
	require.Len(j.t, logs, n, args)
	return out, logs
}

// newJobs starts a cluster, and a zone in which green has a claim of this name for app.example.com.
func newJobs(t *testing.T, claim string) *jobs {
	j := &jobs{node: startNode(t), account: newAccount(t), t: t}
	j.kubeconfig = j.AdminKubeconfig(t)
	j.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: dns, labels: {pod-security.kubernetes.io/enforce: restricted}}}")
	j.sim.Put(j.zone, route53sim.Set("app.example.com", "A", 60, "192.0.2.1"),
		route53sim.Set(claim, "TXT", 300, `"heritage=external-dns,external-dns/owner=green"`))
	return j
}

func TestAJobRunsOnce(t *testing.T) {
	t.Parallel()
	j := newJobs(t, "own.a-app.example.com")
	upgrade := func(args ...string) []string {
		return append([]string{"upgrade", "edns", chartDir, "--reuse-values"}, args...)
	}
	const retire = "--set=job.command={retire,--from=green,*.example.com,--take-down,--yes},job.until=2100-01-01"

	_, logs := j.runs(1, []string{required, "{txtPrefix: own., job: {command: [records, --from=green]}}"}, "install", "edns", chartDir)
	assert.Contains(t, logs[0], "app.example.com")
	pod := j.podSpec(t, "dns")
	out, _ := j.runs(1, nil, upgrade(retire)...) // revision 2
	assert.Regexp(t, "kubectl logs -n dns job/edns-retire-[0-9a-f]{10}\n", out)
	assert.Len(t, j.sim.Sets(j.zone), 2)
	assert.Contains(t, journalNames(t, journalAt(t, j.kubeconfig, "configmap:dns/edns-journal")), "app.example.com")
	assert.Equal(t, pod, j.podSpec(t, "dns"), "a Job restarts nothing")

	out, _ = j.runs(0, nil, upgrade("--set=logLevel=debug,provider.webhook.image.tag=v9")...)
	assert.Contains(t, out, "change job.id")
	j.runs(0, nil, upgrade("--set=job.until=2100-02-02")...)
	j.runs(0, nil, upgrade("--set=job.command=")...)
	j.runs(0, nil, upgrade(retire)...)
	require.NoError(t, j.Client.DeleteAllOf(t.Context(), &batchv1.Job{}, client.InNamespace("dns"), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	j.runs(0, nil, upgrade()...)
	j.runs(0, nil, "rollback", "edns", "2")
	j.runs(0, nil, upgrade()...)

	_, logs = j.runs(1, nil, upgrade("--set=job.command={undo,--since=1h,--action=retire,app.example.com,--yes}")...)
	_, restored := j.sim.Get(j.zone, "app.example.com", "A", "")
	assert.True(t, restored, logs)
	j.runs(1, nil, upgrade(retire, "--set=job.id=0,dryRun=true")...)

	const text = `$(EXTERNAL_DNS_TXT_OWNER_ID)$${{.Release.Name}}`
	failing := []string{"job: {command: [doctor, '--ignore=" + text + "']}"}
	_, logs, err := j.helm(failing, upgrade()...)
	require.ErrorContains(t, err, "edns-doctor-")
	assert.Contains(t, logs[0], text)
	j.runs(0, failing, upgrade()...)

	t.Run("from helm template", func(t *testing.T) {
		job := func(values string) *batchv1.Job {
			manifest, err := helm(t, []string{required, "{txtPrefix: own., job: {command: [history]}}", values},
				"template", "edns", chartDir, "--namespace=dns", "--kube-version=1.34.0", "--show-only=templates/job.yaml")
			require.NoError(t, err)
			return &objectsOf[batchv1.Job](t, "Job", manifest)[0]
		}
		assert.NotContains(t, job("").Annotations, "helm.sh/hook", "Argo CD would run it on every sync")
		require.NoError(t, j.Client.Create(t.Context(), job("")))
		assert.Contains(t, j.runNew()[0], "retire")
		assert.True(t, apierrors.IsAlreadyExists(j.Client.Create(t.Context(), job("logLevel: debug"))))
		assert.NoError(t, j.Client.Create(t.Context(), job("{job: {command: [approve-no-such-command]}, fullnameOverride: a-name-that-is-as-long-as-kubernetes-lets-a-service-name-be-63c}"), client.DryRunAll))
	})
}

func TestARebuiltClusterDoesNotRunAnOldCommand(t *testing.T) {
	t.Parallel()
	j := newJobs(t, "a-app.example.com")
	inGit := func(until string) []string {
		return []string{required, "job: {command: [retire, --from=green, '*', --take-down, --yes], until: " + until + "}"}
	}

	out, logs := j.runs(1, inGit("2020-01-02 15:04"), "install", "edns", chartDir)
	assert.Contains(t, out, "It does nothing if it starts after 2020-01-02T15:04:00Z.")
	assert.Contains(t, logs[0], "Nothing was done")

	// This one is rendered in time, and applied too late.
	until := time.Now().Add(3 * time.Second)
	manifest, err := templateOf(t, chartDir, "edns", append(inGit(until.Format(time.RFC3339)), "job: {id: late}")...)
	require.NoError(t, err)
	time.Sleep(time.Until(until))
	require.NoError(t, j.Client.Create(t.Context(), &objectsOf[batchv1.Job](t, "Job", manifest)[0]))
	assert.Contains(t, j.runNew()[0], "Nothing was done")
	assert.Zero(t, j.sim.Requests("", ""))

	j.runs(1, append(inGit("2100-01-01"), "job: {id: again}"), "upgrade", "edns", chartDir)
	assert.Len(t, j.sim.Sets(j.zone), 2)
}

func TestJobUntilAsPeopleTypeIt(t *testing.T) {
	t.Setenv("TZ", "Asia/Tokyo") // that of whoever runs helm must not count
	values := func(until string) string { return "job:\n  command: [drain, --yes, --, '*']\n  until: " + until }
	for typed, want := range map[string]string{
		"2026-01-02T15:04:05Z":         "2026-01-02T15:04:05Z",
		"2026-01-02t15:04:05.123z":     "2026-01-02T15:04:05Z",
		"2026-01-02T15:04Z":            "2026-01-02T15:04:00Z",
		"' 2026-01-02  15:04 utc '":    "2026-01-02T15:04:00Z",
		"2 Jan 2026 15:04":             "2026-01-02T15:04:00Z",
		"August 2, 2026":               "2026-08-02T23:59:59Z",
		"2026/1/2 9:04":                "2026-01-02T09:04:00Z",
		"2026-01-02 15:04:05 -0500":    "2026-01-02T20:04:05Z",
		"2026-01-02T15:04+05:30":       "2026-01-02T09:34:00Z",
		"2026-01-02":                   "2026-01-02T23:59:59Z",
		"Fri Jan  2 15:04:05 UTC 2026": "2026-01-02T15:04:05Z",
		"Sat Jan 10 15:04:05 UTC 2026": "2026-01-10T15:04:05Z",
	} {
		args := renderOne[batchv1.Job](t, "Job", values(typed)).Spec.Template.Spec.Containers[0].Args
		assert.Equal(t, []string{"drain", "--until=" + want, "--yes", "--", "*"}, args, typed)
	}
	for _, typed := range []string{"1h", "tomorrow", "'15:04'", "01/02/2026", "26-01-02", "2026-02-30", "2026-01-02 15:04 CET", "1767366245"} {
		_, err := template(t, required, values(typed))
		assert.ErrorContains(t, err, "write a date and a time", typed)
	}
	plan := renderOne[batchv1.Job](t, "Job", "job: {command: [drain, '*'], until: 2020-01-02}")
	assert.Equal(t, []string{"drain", "*"}, plan.Spec.Template.Spec.Containers[0].Args, "an old time keeps nobody from reading a plan")
}
