package main

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestMain(m *testing.M) {
	if file := os.Getenv(wantedVariable); file != "" {
		if err := syncOnce(file); err != nil {
			panic(err)
		}
		return
	}
	harness.Isolate()
	m.Run()
}

// account is a simulator with the zone example.com, that this process's SDK is pointed at.
type account struct {
	*sim.Sim
	t    *testing.T
	zone string
}

func newAccount(t *testing.T) *account { return newAccountWith(t, sim.Options{}) }

func newAccountWith(t *testing.T, opts sim.Options) *account {
	a := &account{Sim: sim.New(opts), t: t}
	a.zone = a.AddZone("example.com", sim.ID("ZPUBLIC"))
	server := httptest.NewServer(a.Handler())
	t.Cleanup(server.Close)
	for _, entry := range harness.AWSEnv(server.URL, "operator") {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("EXTERNAL_DNS_HEALTH_ADDRESS", "127.0.0.1:0")
	t.Setenv("EXTERNAL_DNS_LISTEN_ADDRESS", strings.TrimPrefix(server.URL, "http://")) // ours, and no sidecar
	t.Setenv("EXTERNAL_DNS_AWS_REQUESTS_PER_SECOND", "1000")
	return a
}

// run runs a command line, demands its exit code, and returns all that it printed. Progress, which a slow machine shows, is left out.
func (a *account) run(code int, line string) string {
	a.t.Helper()
	var out bytes.Buffer
	args := strings.Fields(strings.TrimPrefix(line, "webhook "))
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "'", "")
	}
	require.Equal(a.t, code, run(a.t.Context(), args, console{&out, &out}), "%s\n%s", line, &out)
	return progress.ReplaceAllString(out.String(), "")
}

var progress = regexp.MustCompile(`(?m)^(read \d+ of \d+ record sets|\d+ records done|resolved \d+ of).*\n`)

type sharedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// serve starts a sidecar, points later commands at it, and returns its controller and its log.
func (a *account) serve(owner string, args ...string) (*harness.Controller, *sharedBuffer) {
	t, log, exited := a.t, &sharedBuffer{}, make(chan int)
	t.Setenv("EXTERNAL_DNS_TXT_OWNER_ID", owner)
	ctx, stop := context.WithCancel(context.Background())
	go func() { exited <- run(ctx, append(args, "--listen-address=127.0.0.1:0"), console{log, log}) }()
	t.Cleanup(func() { stop(); require.Equal(t, exitOK, <-exited) })
	serving := regexp.MustCompile(`listen\W+(127[\d.:]+)`)
	require.Eventually(t, func() bool { return serving.MatchString(log.String()) }, time.Minute, time.Millisecond, log)
	address := serving.FindStringSubmatch(log.String())[1]
	t.Setenv("EXTERNAL_DNS_LISTEN_ADDRESS", address)
	controller, err := harness.NewController(harness.ControllerConfig(owner), &harness.Webhook{Handler: forwardTo(address)})
	require.NoError(t, err)
	return controller, log
}

func forwardTo(address string) http.Handler {
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: address}) }}
}

func TestABadFlagNamesItsFix(t *testing.T) {
	a := newAccount(t)
	for flags, message := range map[string]string{
		"--txt-owner-id=":                             "--txt-owner-id is required",
		"--txt-owner-id=default":                      "set --cluster-id",
		"--txt-owner-id=a,b":                          "no comma",
		"--txt-prefix=a --txt-suffix=b":               "keep the one",
		"--txt-prefix=%{type}-":                       "%{record_type}",
		"--txt-prefix=a..":                            "extra dot",
		"--txt-wildcard-replacement=a.b":              "use only letters",
		"--txt-encrypt-enabled":                       "set --txt-encrypt-aes-key",
		"--txt-encrypt-aes-key=hunter2":               "openssl rand",
		"--policy=delete":                             "use one of: sync, upsert-only, create-only",
		"--adopt=yes":                                 "use one of: never",
		"--aws-zone-type=both":                        "public, private",
		"--log-level=loud":                            "debug",
		"--cluster-weight=256":                        "from 0 to 255",
		"--cluster-weight=five":                       "from 0 to 255",
		"--cluster-id=pending":                        "reserved",
		"--take-over-from=b":                          "this sidecar itself",
		"--delete-grace=-1m":                          "negative",
		"--delete-grace=10":                           "--delete-grace",
		"--registry=noop --adopt=always":              "remove them",
		"--deletion-guard-percent=101":                "0 to 100",
		"--regex-domain-filter=(":                     "regular expression",
		"--domain-filter=*.example.com":               "like example.com",
		"--aws-assume-role=dns":                       "arn:aws:iam::",
		"--aws-zone-role=Z1":                          "arn:aws:iam::",
		"--aws-alias-zone=elb.example":                "write it like",
		"--aws-profile=missing":                       "--aws-profile",
		"--aws-batch-change-size=0":                   "above zero",
		"--listen-address=8888":                       "like 127.0.0.1:8888",
		"--kubeconfig=" + t.TempDir() + "/kubeconfig": "kubeconfig",
		"--txt-ownerid=b":                             "did you mean",
		"--log-format=json":                           "choose another --listen-address",
	} {
		printed := a.run(exitFailed, "--txt-owner-id=b "+flags)
		require.Contains(t, printed, message, flags)
		require.NotContains(t, printed, "hunter2")
	}
	require.Zero(t, a.Requests("", ""))
}

func TestSettingsComeFromTheEnvironmentAsTyped(t *testing.T) {
	a := newAccount(t)
	const secret = "0123456789abcdef0123456789abcdef"
	t.Setenv("EXTERNAL_DNS_POLICY", " Upsert-Only ")
	t.Setenv("EXTERNAL_DNS_DOMAIN_FILTER", "example.com\r\n example.org, example.net\n")
	t.Setenv("EXTERNAL_DNS_DRY_RUN", "1")
	t.Setenv("EXTERNAL_DNS_LOG_FORMAT", "JSON")
	t.Setenv("EXTERNAL_DNS_TXT_ENCRYPT_AES_KEY", secret)
	t.Setenv("EXTERNAL_DNS_VERSION", "v1")
	t.Setenv("EXTERNAL_DNS_DELETE_GRACE", "")
	dropEmptyVariables()
	controller, log := a.serve("b", "--registry=noop", "--no-aws-evaluate-target-health")
	_, err := controller.Sync(t.Context())
	require.NoError(t, err)
	printed := strings.Join(strings.Fields(a.run(exitProblems, "status --output=json")), "")
	for _, setting := range []string{
		`"policy":"upsert-only"`, `"domain-filter":["example.com","example.org","example.net"]`, `"dry-run":true`,
		`"aws-evaluate-target-health":false`, `"txt-encrypt-aes-key":"(set)"`,
	} {
		require.Contains(t, printed, setting)
	}
	require.NotContains(t, printed+log.String(), secret)
	require.Contains(t, log.String(), `"msg":"acting as a plain provider`)
}
