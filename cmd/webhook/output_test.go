package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNoOutputSteersATerminal(t *testing.T) {
	a := newAccount(t)
	a.Put(a.zone, address("app"), claimSet("a-app", `b\302\233\342\200\256`))
	for _, format := range []string{"table", "json"} {
		out := a.run(exitOK, "doctor --output="+format)
		require.Contains(t, out, `b\u009b\u202e`)
		require.False(t, strings.ContainsAny(out, "\u009b\u202e"), "%q", out)
	}
}

func TestALeadingZeroIsNotOctal(t *testing.T) {
	a := newAccount(t)
	t.Setenv("EXTERNAL_DNS_DELETION_GUARD_PERCENT", "0101")
	require.Contains(t, a.run(exitFailed, "--txt-owner-id=b --listen-address=127.0.0.1:0"), "from 0 to 100")
}
