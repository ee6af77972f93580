//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	orgRole = "arn:aws:iam::111111111111:role/dns"
	netRole = "arn:aws:iam::222222222222:role/dns"
)

// writers syncs one name in each of three domains, and returns who wrote to each zone.
func (w *world) writers(s *process.Sidecar) map[string]string {
	w.t.Helper()
	_, err := drive(w.t, s, "blue").Sync(w.t.Context(),
		harness.Endpoint("app.example.com", "A", ip1), harness.Endpoint("app.example.org", "A", ip1), harness.Endpoint("app.example.net", "A", ip1))
	require.NoError(w.t, err)
	writers := map[string]string{}
	for _, batch := range w.Commits() {
		writers[batch.ZoneID] = batch.Actor
	}
	return writers
}

func TestAssumeRole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	org := w.AddZone("example.org", sim.Account("111111111111", orgRole))
	var mu sync.Mutex
	var calls []sim.Call
	w.When(sim.Match{Op: sim.OpAssumeRole}, func(call sim.Call) sim.Fault {
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, call)
		return sim.Fault{}
	})
	sidecar := w.sidecar("blue", "--aws-assume-role="+orgRole, "--aws-assume-role-external-id=open-sesame")
	require.Equal(t, map[string]string{org: orgRole}, w.writers(sidecar))

	dump, err := process.Get(sidecar.URL() + "/debug/dump")
	require.NoError(t, err)
	require.NotContains(t, dump+sidecar.Log(), "open-sesame")
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, []sim.Call{{Actor: "blue", Op: sim.OpAssumeRole, RoleARN: orgRole, ExternalID: "open-sesame", Session: "external-dns-blue"}}, calls)
}

func TestARolePerZone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	org := w.AddZone("example.org", sim.Account("111111111111", orgRole))
	net := w.AddZone("example.net", sim.Account("222222222222", netRole))
	w.AddZone("example.net", sim.Private(), sim.Account("111111111111")) // within the first role's reach, but not given to it
	sidecar := w.sidecar("blue", "--aws-zone-role=example.org="+orgRole, "--aws-zone-role="+net+"="+netRole)
	require.Equal(t, map[string]string{w.zone: "blue", org: orgRole, net: netRole}, w.writers(sidecar))
}

func TestADeniedRoleDelaysNoOtherZone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.AddZone("example.org", sim.Account("111111111111", orgRole))
	w.Inject(sim.Match{Op: sim.OpAssumeRole}, sim.Fault{Err: sim.ErrAccessDenied})
	sidecar := w.sidecar("blue", "--aws-zone-role=example.org="+orgRole)
	_, err := drive(t, sidecar, "blue").Sync(t.Context(), ep("app", "A", ip1))
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"app A " + ip1, "a-app claim(blue)"}, w.contents())
	require.Regexp(t, orgRole+".*AccessDenied", sidecar.Log())
}

func TestProfiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	org := w.AddZone("example.org", sim.Account("111111111111", "org-key"))
	net := w.AddZone("example.net", sim.Account("222222222222", netRole))
	file := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(file, []byte(`
[profile org]
aws_access_key_id = org-key
aws_secret_access_key = dummy

[profile net]
source_profile = org
role_arn = `+netRole+"\n"), 0o600))
	sidecar := startSidecar(t, append(w.env("blue"), "AWS_CONFIG_FILE="+file), "blue", "--aws-profile=org", "--aws-profile=net")
	require.Equal(t, map[string]string{org: "org-key", net: netRole}, w.writers(sidecar))
}
