package route53_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	role    = "arn:aws:iam::123456789012:role/dns"
	podRole = "arn:aws:iam::123456789012:role/pod"
	keys    = `<Credentials><AccessKeyId>b</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>` +
		`<Expiration>2100-01-01T00:00:00Z</Expiration></Credentials>`
)

var create = []record.Change{{Action: record.Create, Set: record.Set{
	Key: record.Key{Name: "app.example.com", Type: record.A}, TTL: 300, Values: []string{"192.0.2.1"},
}}}

func TestMain(m *testing.M) {
	harness.Isolate()
	m.Run()
}

func writeFile(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func useProfile(t *testing.T, lines ...string) route53.Identity {
	t.Setenv("AWS_CONFIG_FILE", writeFile(t, filepath.Join(t.TempDir(), "config"), "[profile p]\n"+strings.Join(lines, "\n")))
	return route53.Identity{Profile: "p"}
}

func useWebIdentity(t *testing.T) route53.Identity {
	return useProfile(t, "role_arn = "+podRole, "web_identity_token_file = "+writeFile(t, filepath.Join(t.TempDir(), "token"), "token"))
}

// sources holds each way to get credentials over HTTP, and the role that it assumes first.
var sources = map[string]struct {
	role string
	use  func(*testing.T) route53.Identity
}{
	"a role": {role, func(*testing.T) route53.Identity { return route53.Identity{Role: role} }},
	"a profile's role": {role, func(t *testing.T) route53.Identity {
		return useProfile(t, "role_arn = "+role, "credential_source = Environment")
	}},
	"web identity": {podRole, useWebIdentity},
	"a role after web identity": {podRole, func(t *testing.T) route53.Identity {
		return route53.Identity{Profile: useWebIdentity(t).Profile, Role: role}
	}},
	"a role after the container": {"", func(t *testing.T) route53.Identity {
		t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1:1/container")
		return route53.Identity{Profile: useProfile(t).Profile, Role: role}
	}},
	"SSO": {"", func(t *testing.T) route53.Identity {
		t.Setenv("HOME", t.TempDir())
		t.Setenv("AWS_ENDPOINT_URL_SSO", "http://127.0.0.1:1")
		path, err := ssocreds.StandardCachedTokenFilepath("http://127.0.0.1:1/start")
		require.NoError(t, err)
		writeFile(t, path, `{"accessToken":"t","expiresAt":"2100-01-01T00:00:00Z"}`)
		return useProfile(t, "sso_start_url = http://127.0.0.1:1/start", "sso_region = us-east-1", "sso_account_id = 1", "sso_role_name = r")
	}},
}

func grant(w http.ResponseWriter, r *http.Request) {
	if action := r.PostFormValue("Action"); action != "" {
		_, _ = fmt.Fprintf(w, "<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, keys)
		return
	}
	_, _ = io.WriteString(w, `{"AccessKeyId":"b","SecretAccessKey":"s","roleCredentials":{"accessKeyId":"b","secretAccessKey":"s","expiration":4102444800000}}`)
}

// connect returns a client whose every connection is in memory. Route 53 is the simulator, and fetch answers all else.
func connect(t *testing.T, id route53.Identity, stuckAfter time.Duration, fetch http.HandlerFunc) (*route53.Client, *sim.Sim, string) {
	aws, mux := sim.New(sim.Options{}), http.NewServeMux()
	mux.Handle("/2013-04-01/", aws.Handler())
	mux.Handle("/", fetch)
	pipe := harness.NewPipe(mux)
	t.Cleanup(pipe.Shutdown)
	t.Setenv("AWS_CA_BUNDLE", "")
	api, err := route53.ConnectWith(t.Context(), id, stuckAfter, config.WithHTTPClient(pipe.Client),
		config.WithEndpointCredentialOptions(func(o *endpointcreds.Options) { o.HTTPClient = pipe.Client }))
	require.NoError(t, err)
	return &route53.Client{API: api, Pacer: route53.NewPacer(1000, 100, func() float64 { return 0 }), Metrics: metrics.New()}, aws, aws.AddZone("example.com")
}

func requireNotSent(t *testing.T, err error) {
	t.Helper()
	require.ErrorIs(t, err, route53.ErrNotSent)
	require.NotErrorAs(t, err, new(*route53.Rejection))
}

func TestAFetchThatIsNeverAnsweredIsMadeAgain(t *testing.T) {
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var asked atomic.Bool
				c, aws, zone := connect(t, source.use(t), time.Hour, func(w http.ResponseWriter, r *http.Request) {
					if _ = r.ParseForm(); asked.Swap(true) {
						grant(w, r)
					} else {
						<-r.Context().Done()
					}
				})
				began := time.Now()
				err := submit(t, c, zone, create)
				requireNotSent(t, err)
				require.ErrorContains(t, err, "no answer in time")
				require.Zero(t, aws.Requests("", ""))

				time.Sleep(time.Second)
				require.NoError(t, submit(t, c, zone, create))
				require.Less(t, time.Since(began), 30*time.Second)
			})
		})
	}
}

func TestADeniedFetchNamesTheRoleAndNoRightOfRoute53(t *testing.T) {
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, _, zone := connect(t, source.use(t), time.Hour, func(w http.ResponseWriter, _ *http.Request) {
					http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>", http.StatusForbidden)
				})
				_, readErr := c.Zones(t.Context())
				writeErr := submit(t, c, zone, create)
				requireNotSent(t, writeErr)
				for _, err := range []error{readErr, writeErr} {
					if source.role == "" {
						require.ErrorContains(t, err, "cannot get AWS credentials")
					} else {
						require.ErrorContains(t, err, "cannot assume the role "+source.role+": AccessDenied")
						require.ErrorContains(t, err, "trust policy")
					}
					require.NotContains(t, err.Error(), "route53:")
				}
			})
		})
	}
}

func TestAStuckCredentialProcessIsLeftBehind(t *testing.T) {
	dir := t.TempDir() // the first run ends when this is removed
	script := writeFile(t, filepath.Join(dir, "fetch"), `mkdir "$0.ran" 2>/dev/null && while [ -e "$0" ]; do sleep 0.1; done
echo '{"Version":1,"AccessKeyId":"b","SecretAccessKey":"s"}'`)
	c, _, _ := connect(t, useProfile(t, "credential_process = sh "+script), time.Second, grant)
	require.Eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := c.Zones(ctx)
		return err == nil
	}, time.Minute, time.Millisecond)
}

func TestAWriteWithExpiredCredentialsWasNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, aws, zone := connect(t, route53.Identity{Role: role}, time.Hour, grant)
		aws.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: &smithy.GenericAPIError{Code: "ExpiredToken"}})
		requireNotSent(t, submit(t, c, zone, create))
	})
}

func TestASlowWriteOutlastsTheDeadlineOfAFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, aws, zone := connect(t, route53.Identity{Role: role}, time.Hour, grant)
		aws.Before(sim.Match{Op: sim.OpChange}, func() { time.Sleep(route53.WriteTimeout - time.Second) })
		require.NoError(t, submit(t, c, zone, create))
	})
}

func TestADeniedBatchSaysWhetherItDeletes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, aws, zone := connect(t, route53.Identity{Role: role}, time.Hour, grant)
		aws.Restrict("b", sim.Policy{Actions: []string{"UPSERT"}})
		for action, deletes := range map[record.Action]bool{record.Create: false, record.Delete: true} {
			var denial *route53.Rejection
			require.ErrorAs(t, submit(t, c, zone, append(create, record.Change{Action: action, Set: create[0].Set})), &denial)
			require.True(t, denial.Denied)
			require.Contains(t, denial.Error(), "allow route53:ChangeResourceRecordSets")
			require.Equal(t, deletes, strings.Contains(denial.Error(), "holds a DELETE"), denial.Message)
		}
	})
}

func submit(t *testing.T, c *route53.Client, zone string, changes []record.Change) error {
	_, err := c.Submit(t.Context(), zone, "", changes)
	return err
}
