package status

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestADNSServerIsTakenAsTyped(t *testing.T) {
	conf := filepath.Join(t.TempDir(), "resolv.conf")
	_, err := NewResolver("", conf)
	require.ErrorContains(t, err, "--dns-server")
	require.NoError(t, os.WriteFile(conf, []byte("search example.com\nnameserver 127.0.0.9\nnameserver 127.0.0.8\n"), 0o600))
	for typed, want := range map[string]string{"": "127.0.0.9:53", "127.0.0.2": "127.0.0.2:53", "127.0.0.2:5353": "127.0.0.2:5353", "::1": "[::1]:53", "[::1]": "[::1]:53", "[::1]:54": "[::1]:54"} {
		r, err := NewResolver(typed, conf)
		require.NoError(t, err)
		require.Equal(t, want, r.Server.String())
	}
	for _, typed := range []string{"dns.example.com", "127.0.0.1:0", "127.0.0.1:99999"} {
		_, err := NewResolver(typed, conf)
		require.ErrorContains(t, err, "give an IP address")
	}
}

func TestASilentServerLeavesEveryNameUnknownAndIsGivenUp(t *testing.T) {
	silent, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = silent.Close() }()
	resolver, err := NewResolver(silent.LocalAddr().String(), "")
	require.NoError(t, err)
	resolver.Timeout = 20 * time.Millisecond
	var names []string
	for i := range 5000 {
		names = append(names, fmt.Sprintf("lb%d.example.net", i))
	}
	run := resolution{Resolver: resolver}
	answers := run.all(t.Context(), names)
	require.Len(t, answers, len(names))
	for _, found := range answers {
		require.Equal(t, unknown, found.existence)
		require.Error(t, found.err)
	}
	require.Less(t, run.silences.Load(), int64(mostSilences+queriesAtOnce))
}
