package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDemo(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out), out.String())
	require.Regexp(t, `\*\.shop\.example\.com +nobody +green\n`, out.String())
	require.Regexp(t, `owned +0 of 14 +14 of 14\n`, out.String())
	require.Regexp(t, `releases them +14 of 14 +14 of 14 +14 +0\n`, out.String())
	require.Regexp(t, `other 8 too +14 of 14 +14 of 14 +0 +14\n`, out.String())
	require.Regexp(t, `restarts +30 of 30 +30 +0\n.*approve-deletes.* +0 of 30 +0 +0\n.*undo.* +30 of 30 +0 +30\n`, out.String())
}
