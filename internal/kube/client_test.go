package kube

import (
	"errors"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"k8s.io/klog/v2"
)

func TestNewIgnoresAmbientKubeconfigs(t *testing.T) {
	ambient := newFakeAPI(t).kubeconfig(t)
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".kube"), 0o700))
	require.NoError(t, os.Symlink(ambient, filepath.Join(home, ".kube", "config")))
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", ambient)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, err := New(Config{})
	require.ErrorIs(t, err, ErrNoCluster)
}

func TestNewNamesTheBadFlag(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	for want, cfg := range map[string]Config{
		"cannot read --kubeconfig": {Kubeconfig: empty + "-absent"},
		"needs a current context":  {Kubeconfig: empty},
		"--crd-source-apiversion":  {Kubeconfig: newFakeAPI(t).kubeconfig(t), CRDAPIVersion: "example.com"},
	} {
		_, err := New(cfg)
		require.ErrorContains(t, err, want)
		require.NotErrorIs(t, err, ErrNoCluster)
	}
}

func TestConnectionFailures(t *testing.T) {
	f := &fakeAPI{}
	server := httptest.NewUnstartedServer(f)
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	f.url = server.URL
	c := f.client(t, Config{})
	awaitError(t, c, app, "certificate is not trusted")
	server.Close()
	awaitError(t, c, app, "cannot be reached")
}

func TestCloseStopsEverything(t *testing.T) {
	f := withApp(t)
	f.put("v1", "Service")
	f.failWith(when(hang, func(c call) bool { return c.verb == "create" }))
	before := goleak.IgnoreCurrent()
	c := f.client(t, Config{Events: true})
	requireSettings(t, c, app, weight("5"))
	awaitError(t, c, Ref{Resource: "route/a/app"}, "does not serve")
	c.Event(app.Resource, "Warning", "Refused", "why")
	awaitCalls(t, f, "create", 1)
	c.Close()

	_, err := c.Settings(t.Context(), Ref{Resource: "service/a/app"})
	require.ErrorIs(t, err, errClosed)
	goleak.VerifyNone(t, before)
}

func TestKlogGoesToTheLoggerAtDebugLevel(t *testing.T) {
	for level, want := range map[slog.Level]int{slog.LevelDebug: 3, slog.LevelInfo: 0} {
		logs := new(logBuffer)
		c := newFakeAPI(t).client(t, Config{Log: logs.logger(level)})
		klog.Warning("from client-go")
		klog.Background().Error(errors.New("failure"), "from client-go")
		klog.FromContext(c.ctx).WithValues("a", 1).V(2).Info("from client-go")
		klog.FromContext(c.ctx).V(8).Info("a response body")
		assert.Equal(t, want, logs.count(`level=DEBUG msg="from client-go"`))
		assert.Equal(t, want, logs.count("\n"))
	}
}
