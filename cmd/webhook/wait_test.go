package main

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func waitAt(ctx context.Context, address string, timeout time.Duration) (string, error) {
	var out bytes.Buffer
	err := (&waitCommand{Timeout: timeout, ListenAddress: address}).Run(ctx, console{&out, &out})
	return out.String(), err
}

func TestWaitEndsWhenTheZonesAreReadOrTimeIsUp(t *testing.T) {
	a := newAccount(t)
	mend := a.Inject(sim.Match{Op: sim.OpListSets}, sim.Fault{Hang: true})
	a.serve("b")
	address := os.Getenv("EXTERNAL_DNS_LISTEN_ADDRESS")
	require.Eventually(t, func() bool { return a.Requests("", sim.OpListSets) > 0 }, time.Minute, time.Millisecond)
	out, err := waitAt(t.Context(), address, 2*time.Second)
	require.NoError(t, err, "an outage must not keep the controller from starting")
	require.Contains(t, out, "Gave up after 2s: zones read: 0 of 1")

	time.AfterFunc(2*waitPause, mend)
	out, err = waitAt(t.Context(), address, time.Minute)
	require.NoError(t, err)
	require.Contains(t, out, "The wait is over: zones read: 1 of 1")
}

func TestWaitOutlastsASidecarThatDoesNotAnswer(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch asked.Add(1) {
		case 1, 2:
			panic(http.ErrAbortHandler)
		case 3:
			_, _ = w.Write([]byte("read\x1b[2J\n"))
		case 4:
			http.NotFound(w, r)
		default:
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	for _, c := range []struct {
		timeout time.Duration
		want    string
	}{{time.Minute, `over: read\x1b[2J`}, {time.Minute, "cannot tell"}, {waitPause, "the sidecar has not answered"}} {
		out, err := waitAt(t.Context(), address, c.timeout)
		require.NoError(t, err)
		require.Contains(t, out, c.want)
	}

	ctx, cancel := context.WithTimeout(t.Context(), waitPause)
	defer cancel()
	_, err := waitAt(ctx, address, time.Minute)
	require.ErrorContains(t, err, "interrupted")
	_, err = waitAt(t.Context(), address, -time.Second)
	require.ErrorContains(t, err, "negative")
	_, err = waitAt(t.Context(), "8888", time.Second)
	require.ErrorContains(t, err, "write it like")
}
