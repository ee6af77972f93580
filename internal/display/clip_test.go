package display_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
)

func TestClipKeepsCharactersWhole(t *testing.T) {
	require.Equal(t, "short", display.Clip("short"))
	clipped := display.Clip("x" + strings.Repeat("é", 500))
	require.True(t, utf8.ValidString(clipped))
	require.Len(t, clipped, 255+len("..."))
}
