package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/api"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const maxBody = 256 << 10

// start returns a server over a simulator with the zone example.com, and its log.
func start(t *testing.T) (*api.Server, *sim.Sim, *bytes.Buffer) {
	aws := sim.New(sim.Options{})
	aws.AddZone("example.com")
	cfg, err := config.ParseServe("--txt-owner-id=b", fmt.Sprint("--max-body-size=", maxBody))
	require.NoError(t, err)
	s, err := sidecar.New(t.Context(), cfg, sidecar.World{
		Connect: func(context.Context, route53.Identity) (route53.API, error) { return aws.Client("b"), nil },
	})
	require.NoError(t, err)
	t.Cleanup(s.Store.Close)
	log := &bytes.Buffer{}
	s.Log = slog.New(slog.NewTextHandler(log, nil))
	return s.Server, aws, log
}

// call sends a route such as "GET /" with the protocol's headers, and then any "Name: value".
func call(h http.Handler, route, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.ContentLength = -1
	for _, header := range append([]string{"Accept: " + api.MediaType, "Content-Type: " + api.MediaType}, headers...) {
		if name, value, ok := strings.Cut(header, ": "); ok {
			r.Header.Set(name, value)
		}
	}
	h.ServeHTTP(w, r)
	return w
}

func address(name, target string) string {
	return fmt.Sprintf(`{"dnsName":"%s.example.com","recordType":"A","targets":[%q]}`, name, target)
}

func TestStatusOfEachRequest(t *testing.T) {
	const plainJSON = "Content-Type: application/json"
	const alias = `{"dnsName":"a.example.com","recordType":"CNAME","targets":["d.cloudfront.net"]}`
	for name, c := range map[string]struct {
		route, body, header string
		status              int
		answer              string
	}{
		"negotiate":            {"GET /", "", "", 200, "{}"},
		"any media type":       {"GET /records", "", "Accept: text/html, */*;q=0.1", 200, "[]"},
		"another version":      {"GET /records", "", "Accept: application/external.dns.webhook+json;version=2", 406, api.MediaType},
		"another content type": {"POST /records", "{}", plainJSON, 415, api.MediaType},
		"apply":                {"POST /records", `{"create":[` + address("a", "192.0.2.1") + `]}`, "", 204, ""},
		"a refusal":            {"POST /records", `{"create":[` + address("a", "bad") + `]}`, "", 500, "not a valid A value"},
		"an older spelling":    {"POST /records", `{"Create":[` + address("a", "bad") + `],"Delete":null,"other":[1]}`, "", 500, "not a valid A value"},
		"changes cut short":    {"POST /records", `{"create":[]`, "", 400, "not the JSON"},
		"a large apply":        {"POST /records", "{" + strings.Repeat(" ", 2*maxBody) + "}", "", 503, "--max-body-size"},
		"a profile":            {"GET /debug/pprof/goroutine?debug=1", "", "", 200, "goroutine profile"},
		"two values":           {"POST /records", "{}{}", "", 400, "after top-level value"},
		"adjust nothing":       {"POST /adjustendpoints", "null", "", 200, "[]"},
		"not a list":           {"POST /adjustendpoints", "{}", "", 400, "list of endpoints"},
		"a list cut short":     {"POST /adjustendpoints", "[{}", "", 400, "not the JSON"},
		"a large body":         {"POST /adjustendpoints", "[" + strings.Repeat(" ", maxBody) + "]", "", 503, "--max-body-size"},
		"a large answer":       {"POST /adjustendpoints", "[" + strings.Repeat(alias+",", 1500) + "null]", "", 503, "--max-body-size"},
		"dump":                 {"GET /debug/dump?summary", "", "", 200, `"problems":[]`},
		"nothing to approve":   {"POST /debug/approve-deletes", "{}", plainJSON, 409, "no deletes are held"},
		"approval by a form":   {"POST /debug/approve-deletes", "{}", "Content-Type: text/plain", 415, ""},
		"forget":               {"POST /debug/forget", `["a.example.com"]`, plainJSON, 204, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, _, _ := start(t)
				w := call(s.Webhook(), c.route, c.body, c.header)
				require.Equal(t, c.status, w.Code, w.Body.String())
				require.Contains(t, w.Body.String(), c.answer)
			})
		})
	}
}

func TestALongAnswerIsWholeAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, _ := start(t)
		var in []string
		for i := range 2000 {
			in = append(in, address(fmt.Sprint("n", i), "192.0.2.1"))
		}
		w := call(s.Webhook(), "POST /adjustendpoints", "["+strings.Join(in, ",")+"]")
		require.Equal(t, api.MediaType, w.Header().Get("Content-Type"))
		var out []endpoint.Endpoint
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &out))
		require.Len(t, out, len(in))
		for i, ep := range out {
			require.Equal(t, fmt.Sprintf("n%d.example.com", i), ep.DNSName)
		}
	})
}

func TestAnOutageIsLoggedOnceAndOnlyReadinessFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, aws, log := start(t)
		stop := aws.Intercept(func(sim.Call) sim.Fault { return sim.Fault{Err: sim.ErrAccessDenied} })
		for range 3 {
			require.Equal(t, 503, call(s.Webhook(), "GET /records", "").Code)
		}
		require.Equal(t, 1, strings.Count(log.String(), "answering 503"))
		for route, status := range map[string]int{"GET /healthz": 200, "GET /readyz": 503, "GET /debug/dump": 404, "GET /records": 404} {
			require.Equal(t, status, call(s.Health(), route, "").Code, route)
		}
		require.Contains(t, call(s.Health(), "GET /metrics", "").Body.String(), `webhook_requests_total{code="503",operation="records"} 3`)

		stop()
		time.Sleep(time.Hour)
		require.Equal(t, 200, call(s.Webhook(), "GET /records", "").Code)
		require.Equal(t, 200, call(s.Health(), "GET /readyz", "").Code)
		require.Contains(t, log.String(), "answering again")
	})
}
