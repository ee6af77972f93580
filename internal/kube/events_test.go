package kube

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func awaitEvents(t *testing.T, f *fakeAPI, n int) []doc {
	t.Helper()
	require.Eventually(t, func() bool { return len(f.created()) >= n }, patience, tick)
	return f.created()
}

func TestWarnFindsTheObject(t *testing.T) {
	f := withApp(t)
	f.put("v1", "Node", annotated("", "n1"))
	f.put("v1", "Service")
	f.put("serving.knative.dev/v1", "Service", annotated("a", "knative"))
	f.put("cis.f5.com/v1", "VirtualServer", annotated("a", "f5"))
	f.put(externalDNS, "DNSEndpoint", annotated("a", "records"))
	c := f.client(t, Config{Events: true})
	for _, resource := range []string{"", "ingress/a/gone", "unknown/a/b",
		"ingress/a/app", "node/n1", "service/a/knative", "f5-virtualserver/a/f5", "crd/a/records"} {
		c.Event(resource, "Warning", "Refused", "why")
	}
	var got []any
	for _, event := range awaitEvents(t, f, 5) {
		got = append(got, event["regarding"])
		assert.Subset(t, event, doc{"type": "Warning", "reason": "Refused", "note": "why"})
	}
	assert.Equal(t, []any{
		doc{"apiVersion": networking, "kind": "Ingress", "namespace": "a", "name": "app", "uid": "uid-app"},
		doc{"apiVersion": "v1", "kind": "Node", "name": "n1", "uid": "uid-n1"},
		doc{"apiVersion": "serving.knative.dev/v1", "kind": "Service", "namespace": "a", "name": "knative", "uid": "uid-knative"},
		doc{"apiVersion": "cis.f5.com/v1", "kind": "VirtualServer", "namespace": "a", "name": "f5", "uid": "uid-f5"},
		doc{"apiVersion": externalDNS, "kind": "DNSEndpoint", "namespace": "a", "name": "records", "uid": "uid-records"},
	}, got)
	assert.Empty(t, f.seen("watch"))
}

func TestWarnRemembersTheAPIThatWorks(t *testing.T) {
	f := withApp(t)
	f.failWith(when(http.StatusForbidden, func(c call) bool { return c.groupVersion == "events.k8s.io/v1" }))
	c := f.client(t, Config{Events: true})
	for range 3 {
		c.Event(app.Resource, "Warning", "Refused", "why")
	}
	assert.Subset(t, awaitEvents(t, f, 3)[0], doc{"via": "v1", "message": "why"})
	assert.Len(t, f.seen("create"), 4)
}

func TestForbiddenEventsGoQuiet(t *testing.T) {
	for quiet, attempts := range map[time.Duration]int{time.Hour: 2, -time.Second: 10} {
		f, logs := withApp(t), new(logBuffer)
		f.failWith(when(http.StatusForbidden, func(c call) bool { return c.verb == "create" && c.namespace == "a" }))
		c := f.client(t, Config{Events: true, Log: logs.logger(slog.LevelInfo)}, func(tm *timing) { tm.eventQuiet = quiet })
		for range 5 {
			c.Event("ingress/a/app", "Warning", "Refused", "why")
		}
		c.Event("ingress/b/app", "Warning", "Refused", "another namespace is not silenced")
		awaitEvents(t, f, 1)
		assert.Len(t, f.seen("create"), attempts+1)
		assert.Equal(t, 1, logs.count("\n"))
		assert.Equal(t, 1, logs.count("--no-kube-events"))
	}
}

func TestWarnIsPacedAndNeverBlocks(t *testing.T) {
	f := withApp(t)
	c := f.client(t, Config{Events: true}, func(tm *timing) { tm.eventEvery = time.Hour })
	for range 3 * eventQueue {
		c.Event(app.Resource, "Warning", "Refused", "why")
	}
	awaitEvents(t, f, eventBurst)
	assert.Never(t, func() bool { return len(f.created()) > eventBurst }, 50*time.Millisecond, tick)
	c.Close()
	c.Event(app.Resource, "Warning", "Refused", "after Close")
}

func TestWarnDoesNothingWhenOff(t *testing.T) {
	f := withApp(t)
	f.client(t, Config{}).Event(app.Resource, "Warning", "Refused", "why")
	assert.Never(t, func() bool { return len(f.seen("")) > 0 }, 50*time.Millisecond, tick)
}

func TestTruncate(t *testing.T) {
	assert.Equal(t, "short", truncate("short", 5))
	for pad := range 4 {
		got := truncate(strings.Repeat("x", pad)+"\xff"+strings.Repeat("界", maxMessage), maxMessage)
		assert.True(t, utf8.ValidString(got))
		assert.InDelta(t, maxMessage-1, len(got), 1)
	}
}
