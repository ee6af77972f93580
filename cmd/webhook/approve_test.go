package main

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
)

func TestApproveDeletesOnlyListsWithoutYes(t *testing.T) {
	a, names := newAccount(t), numbered(300)
	b, _ := a.serve("b")
	syncs(t, b, names...)
	require.Contains(t, a.run(exitFailed, "approve-deletes --yes"), "no deletes are held")
	syncs(t, b)

	listed := a.run(exitOK, "approve-deletes")
	require.Regexp(t, `h\w{7} +300 +app0000.example.com A +ingress/shop/app0000\n`, listed)
	require.Contains(t, listed, "and 290 more")
	require.Contains(t, listed, "300 deletes are held")
	require.Less(t, strings.Count(listed, "\n"), 20)
	var held command.Waiting
	require.NoError(t, json.Unmarshal([]byte(a.run(exitOK, "approve-deletes -o json")), &held))
	require.Len(t, held.Holds[0].Records, 300)
	require.Contains(t, a.run(exitFailed, "approve-deletes --hold=,"), "names no hold")
	syncs(t, b)
	require.True(t, a.has("app0000"))

	_, command, _ := strings.Cut(listed, "approve just these: ")
	require.Contains(t, a.run(exitOK, command), "These 300 go ahead")
	syncs(t, b)
	require.False(t, a.has("app0000"))
}

// reader is a terminal at which something happens while the first text is shown.
type reader struct {
	bytes.Buffer
	meanwhile func()
}

func (r *reader) Write(p []byte) (int, error) {
	r.meanwhile()
	return r.Buffer.Write(p)
}

func TestYesApprovesNoHoldThatBeganAfterTheList(t *testing.T) {
	a, names := newAccount(t), numbered(100)
	b, _ := a.serve("b")
	syncs(t, b, names...)
	syncs(t, b, names[60:]...)

	shown := &reader{meanwhile: sync.OnceFunc(func() { syncs(t, b) })}
	require.Equal(t, exitOK, run(t.Context(), []string{"approve-deletes", "--yes"}, console{io.Discard, shown}))
	require.Contains(t, shown.String(), "60 deletes are held")
	syncs(t, b)
	require.Equal(t, []bool{false, true}, []bool{a.has("app0059"), a.has("app0060")})
	require.Contains(t, a.run(exitOK, "approve-deletes"), "40 deletes are held")
}
