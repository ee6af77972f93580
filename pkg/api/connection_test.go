package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/api"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

func TestARefusedRequestCanBeSentToItsEnd(t *testing.T) {
	const size = 64 << 20 // more than the kernel buffers
	s, _, _ := start(t)
	server := httptest.NewServer(s.Webhook())
	defer server.Close()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()

	_, err = fmt.Fprintf(conn, "POST /records HTTP/1.1\r\nHost: a\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n", api.MediaType, size)
	require.NoError(t, err)
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer answer.Body.Close()
	require.Equal(t, http.StatusServiceUnavailable, answer.StatusCode)
	_, err = conn.Write(make([]byte, size))
	require.NoError(t, err)
}

func TestARequestThatStallsIsAnsweredInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, _ := start(t)
		pipe := harness.NewPipe(s.Webhook())
		defer pipe.Shutdown()
		body, sender := io.Pipe()
		defer sender.Close()
		r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1/records", body)
		require.NoError(t, err)
		r.Header.Set("Content-Type", api.MediaType)
		r.ContentLength = 100

		began := time.Now()
		answer, err := pipe.Client.Do(r)
		require.NoError(t, err)
		defer answer.Body.Close()
		require.Equal(t, http.StatusServiceUnavailable, answer.StatusCode)
		require.Less(t, time.Since(began), s.Deadline)
	})
}
