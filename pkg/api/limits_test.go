package api

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
)

func newServer() *Server {
	log := slog.New(slog.DiscardHandler)
	return &Server{Provider: provider.New(provider.Options{Store: consistency.New(consistency.Options{}), Random: rand.Float64, Log: log, Metrics: metrics.New()}), Log: log, Deadline: 10 * time.Second, MaxBody: 32 << 20}
}

func post(h http.Handler, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	return w
}

func TestAHandlerThatNeverReturnsIsAnsweredFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, release := newServer(), make(chan struct{})
		var finished atomic.Int32
		h := s.bounded("apply")(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			<-release
			finished.Add(1)
			w.Header().Set("Late", "yes")
			_, _ = io.WriteString(w, "late")
		}))
		var answers []*httptest.ResponseRecorder
		for range 2 * maxOverdue {
			began := time.Now()
			answers = append(answers, post(h, "{}"))
			require.Less(t, time.Since(began), s.Deadline)
		}
		close(release)
		synctest.Wait()
		require.EqualValues(t, maxOverdue, finished.Load(), "the work goes on, and does not pile up")
		for _, w := range answers {
			require.Equal(t, http.StatusServiceUnavailable, w.Code)
			require.NotContains(t, fmt.Sprint(w.Header(), w.Body), "late")
			require.Empty(t, w.Header().Get("Late"))
		}
		require.Equal(t, "late", post(h, "{}").Body.String())
	})
}

func TestAPanicIsA500(t *testing.T) {
	h := newServer().bounded("apply")(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a bug") }))
	require.Equal(t, http.StatusInternalServerError, post(h, "{}").Code)
}

func TestReadinessDoesNotWaitForAStuckProvider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newServer(), time.Now()
		s.readiness.DoChan("", func() (any, error) { return <-t.Context().Done(), nil })
		require.ErrorContains(t, s.ready(), "too busy")
		require.Less(t, time.Since(began), s.Deadline)
	})
}

func TestTheLimitsOfARequest(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for name, c := range map[string]struct{ endpoints, refusal string }{
		"empty endpoints":          {list("{}", 30_000), "too many endpoints"},
		"null endpoints":           {list("null", 30_000), "too many endpoints"},
		"one long endpoint":        {`[{"dnsName":"` + strings.Repeat("a", maxEndpoint) + `"},{}]`, "an endpoint is over"},
		"empty targets":            {list(`{"targets":`+list(`""`, 1000)+"}", 1000), "too many values"},
		"empty properties":         {list(`{"providerSpecific":`+list("{}", 1000)+"}", 1000), "too many values"},
		"the shortest real ones":   {list(`{"dnsName":"a.bc","targets":["1.1.1.1"],"recordType":"A"}`, 100_000), ""},
		"many real targets":        {list(`{"targets":`+list(`"1.1.1.1"`, 1000)+"}", 1000), ""},
		"punctuation within texts": {list(`{"targets":["\\","\"`+strings.Repeat("{,", 500)+`"]}`, 1000), ""},
	} {
		for operation, body := range map[string]string{"adjust": c.endpoints, "apply": `{"create":` + c.endpoints + "}"} {
			got := ""
			s := newServer()
			s.Deadline = time.Hour
			w := post(s.bounded(operation)(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				text, _ := io.ReadAll(r.Body)
				got = string(text)
			})), body)
			require.Contains(t, w.Body.String(), c.refusal, name)
			require.Equal(t, c.refusal == "", got == body, "%s in %s: %s", name, operation, w.Body)
			require.Equal(t, c.refusal != "", w.Code == http.StatusServiceUnavailable, name)
		}
	}
}
