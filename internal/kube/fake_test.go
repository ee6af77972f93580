package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	newPrefix = "external-dns.kubernetes.io/"
	oldPrefix = "external-dns.alpha.kubernetes.io/"
	patience  = 30 * time.Second
	tick      = 2 * time.Millisecond
	hang      = -1 // as a fault: never answer
)

type doc = map[string]any

// call is a request to the fake. Discovery has the verb "discover".
type call struct{ verb, groupVersion, plural, namespace, name, accept string }

// fakeAPI serves discovery, get, paged list, watch and event creation. It does not model
// authentication, validation or the conversion to metadata; the e2e tests cover those.
type fakeAPI struct {
	url string

	mu      sync.Mutex
	kinds   map[string]map[string]string // group/version, plural: kind
	objects map[string][]doc             // group/version/plural
	changes []change                     // the resource version is an index into these
	wake    chan struct{}
	cuts    int
	fault   func(call) int
	calls   []call
	events  []doc
}

type change struct {
	resource, kind string
	object         doc
}

func newFakeAPI(t testing.TB) *fakeAPI {
	f := &fakeAPI{kinds: map[string]map[string]string{}, objects: map[string][]doc{}, wake: make(chan struct{})}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fakeAPI) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	close(f.wake)
	f.wake = make(chan struct{})
}

// failWith sets the status that each call gets, 0 being no fault, and ends open watches.
func (f *fakeAPI) failWith(fault func(call) int) { f.update(func() { f.fault = fault; f.cuts++ }) }

func when(status int, matches func(call) bool) func(call) int {
	return func(c call) int {
		if matches(c) {
			return status
		}
		return 0
	}
}

func meta(o doc) doc { return o["metadata"].(doc) }

func annotated(namespace, name string, pairs ...string) doc {
	annotations := doc{}
	for pair := range slices.Chunk(pairs, 2) {
		annotations[pair[0]] = pair[1]
	}
	return doc{"metadata": doc{"namespace": namespace, "name": name, "uid": "uid-" + name, "annotations": annotations}}
}

func weighted(namespace, name, weight string) doc {
	return annotated(namespace, name, newPrefix+"aws-weight", weight)
}

func weight(w string) map[string]string { return map[string]string{"aws/weight": w} }

// put serves the kind, and adds or replaces the objects.
func (f *fakeAPI) put(groupVersion, kind string, objects ...doc) {
	for _, o := range objects {
		f.drop(groupVersion, kind, o, "")
	}
	f.add(groupVersion, kind, "MODIFIED", objects...)
}

func pluralOf(kind string) string {
	if strings.HasSuffix(kind, "s") {
		kind += "e"
	}
	return strings.ToLower(kind) + "s"
}

// add appends objects. With no event type, watches are not told.
func (f *fakeAPI) add(groupVersion, kind, event string, objects ...doc) {
	f.update(func() {
		if f.kinds[groupVersion] == nil {
			f.kinds[groupVersion] = map[string]string{}
		}
		f.kinds[groupVersion][pluralOf(kind)] = kind
		resource := groupVersion + "/" + pluralOf(kind)
		f.objects[resource] = append(f.objects[resource], objects...)
		for _, o := range objects {
			if event != "" {
				meta(o)["resourceVersion"] = strconv.Itoa(len(f.changes) + 1)
				f.changes = append(f.changes, change{resource, event, o})
			}
		}
	})
}

func (f *fakeAPI) drop(groupVersion, kind string, o doc, event string) {
	f.update(func() {
		resource := groupVersion + "/" + pluralOf(kind)
		f.objects[resource] = slices.DeleteFunc(f.objects[resource], func(old doc) bool {
			return meta(old)["name"] == meta(o)["name"] && meta(old)["namespace"] == meta(o)["namespace"]
		})
		if event != "" {
			meta(o)["resourceVersion"] = strconv.Itoa(len(f.changes) + 1)
			f.changes = append(f.changes, change{resource, event, o})
		}
	})
}

func (f *fakeAPI) seen(verb string) []call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.calls), func(c call) bool { return verb != "" && c.verb != verb })
}

func (f *fakeAPI) created() []doc {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.events)
}

func parseCall(r *http.Request) call {
	parts := strings.Split(r.URL.Path, "/")[1:]
	end := min(len(parts), map[string]int{"api": 2, "apis": 3}[parts[0]])
	c := call{verb: "discover", groupVersion: strings.Join(parts[1:end], "/"), accept: r.Header.Get("Accept")}
	if parts = parts[end:]; len(parts) > 2 {
		c.namespace, parts = parts[1], parts[2:]
	}
	switch {
	case len(parts) == 0:
	case len(parts) == 2:
		c.verb, c.plural, c.name = "get", parts[0], parts[1]
	case r.Method == http.MethodPost:
		c.verb, c.plural = "create", parts[0]
	case r.URL.Query().Has("watch"):
		c.verb, c.plural = "watch", parts[0]
	default:
		c.verb, c.plural, c.name = "list", parts[0], strings.TrimPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
	}
	return c
}

func (f *fakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := parseCall(r)
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	f.mu.Lock()
	f.calls = append(f.calls, c)
	status, cuts := 0, f.cuts
	if f.fault != nil {
		status = f.fault(c)
	}
	var answer doc
	if status == 0 && c.verb != "watch" {
		if answer = f.answer(c, r, body); answer == nil {
			status = http.StatusNotFound
		}
	}
	f.mu.Unlock()

	switch {
	case status == hang:
		<-r.Context().Done()
	case status != 0:
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(doc{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": status, "message": time.Now().String()})
	case c.verb == "watch":
		f.watch(w, r, c, cuts)
	default:
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func (f *fakeAPI) answer(c call, r *http.Request, body []byte) doc {
	switch c.verb {
	case "discover":
		return f.discovery(c.groupVersion)
	case "create":
		event := doc{"via": c.groupVersion}
		_ = json.Unmarshal(body, &event)
		f.events = append(f.events, event)
		return doc{}
	}
	if f.kinds[c.groupVersion][c.plural] == "" {
		return nil
	}
	items := f.objects[c.groupVersion+"/"+c.plural]
	if c.namespace != "" || c.name != "" {
		items = slices.DeleteFunc(slices.Clone(items), func(o doc) bool {
			return c.namespace != "" && meta(o)["namespace"] != c.namespace || c.name != "" && meta(o)["name"] != c.name
		})
	}
	if c.verb == "get" {
		if len(items) == 0 {
			return nil
		}
		return items[0]
	}
	if label, value, selects := strings.Cut(r.URL.Query().Get("labelSelector"), "="); selects {
		items = slices.DeleteFunc(slices.Clone(items), func(o doc) bool {
			labels, _ := meta(o)["labels"].(doc)
			return labels[label] != value
		})
	}
	from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	page := doc{"resourceVersion": strconv.Itoa(len(f.changes))}
	if items = items[from:]; limit > 0 && len(items) > limit {
		items, page["continue"] = items[:limit], strconv.Itoa(from+limit)
	}
	return doc{"kind": "List", "metadata": page, "items": slices.Clone(items)}
}

func (f *fakeAPI) discovery(path string) doc {
	var groups, versions, resources []doc
	for groupVersion := range f.kinds {
		if group, version, ok := strings.Cut(groupVersion, "/"); ok {
			groups = append(groups, doc{"name": group})
			if group == path {
				versions = append(versions, doc{"version": version})
			}
		}
	}
	slices.SortFunc(versions, func(a, b doc) int { return strings.Compare(a["version"].(string), b["version"].(string)) })
	for plural, kind := range f.kinds[path] {
		resources = append(resources, doc{"name": plural + "/status", "kind": kind},
			doc{"name": plural, "kind": kind, "namespaced": kind != "Node"})
	}
	if path != "" && versions == nil && resources == nil {
		return nil
	}
	return doc{"groups": groups, "versions": versions, "resources": resources}
}

func (f *fakeAPI) watch(w http.ResponseWriter, r *http.Request, c call, cuts int) {
	from, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	for {
		f.mu.Lock()
		changes, wake, cut := f.changes[from:], f.wake, f.cuts != cuts
		f.mu.Unlock()
		if cut {
			return
		}
		from += len(changes)
		for _, ch := range changes {
			if ch.resource == c.groupVersion+"/"+c.plural && (c.namespace == "" || meta(ch.object)["namespace"] == c.namespace) {
				_ = json.NewEncoder(w).Encode(doc{"type": ch.kind, "object": ch.object})
			}
		}
		w.(http.Flusher).Flush()
		select {
		case <-wake:
		case <-r.Context().Done():
			return
		}
	}
}

func (f *fakeAPI) kubeconfig(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Sprintf("{current-context: x, contexts: [{name: x, context: {cluster: x}}], clusters: [{name: x, cluster: {server: %q}}]}", f.url)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (f *fakeAPI) client(t testing.TB, cfg Config, adjust ...func(*timing)) *Client {
	cfg.Kubeconfig = f.kubeconfig(t)
	return startClient(t, cfg, adjust...)
}

// startClient retries at once and waits long, so that the machine's speed decides nothing.
func startClient(t testing.TB, cfg Config, adjust ...func(*timing)) *Client {
	tm := timing{
		syncWait: patience, staleAfter: time.Hour, retryMin: 5 * time.Millisecond, retryMax: 20 * time.Millisecond,
		fetchWindow: time.Hour, fetchTime: patience, eventEvery: time.Microsecond, eventQuiet: time.Hour,
	}
	for _, f := range adjust {
		f(&tm)
	}
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	c, err := newClient(cfg, tm)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func requireSettings(t *testing.T, c *Client, ref Ref, want map[string]string) {
	t.Helper()
	got, err := c.Settings(t.Context(), ref)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func awaitSettings(t *testing.T, c *Client, ref Ref, want map[string]string) {
	t.Helper()
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
		got, err := c.Settings(t.Context(), ref)
		assert.NoError(ct, err)
		assert.Equal(ct, want, got)
	}, patience, tick)
}

func awaitError(t *testing.T, c *Client, ref Ref, text string) {
	t.Helper()
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
		_, err := c.Settings(t.Context(), ref)
		assert.ErrorContains(ct, err, text)
	}, patience, tick)
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(s string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), s)
}

func (b *logBuffer) logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: level}))
}
