package scenario_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/api"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func (c *cluster) ask(query string) (dump status.Dump) {
	c.w.t.Helper()
	answer := get(c.Webhook(), "/debug/dump?"+query)
	require.Equal(c.w.t, http.StatusOK, answer.Code)
	require.NoError(c.w.t, json.Unmarshal(answer.Body.Bytes(), &dump))
	return dump
}

// statusIsOK reports whether the status command would exit with 0.
func (c *cluster) statusIsOK() bool { return status.Summary{Dump: c.ask("summary")}.OK() }

func TestExplainReadsTheNameAfresh(t *testing.T) {
	const name = "name=app.example.com"
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1))
		w.put(set("app", "A", ip2), claim("a-app", "green"))
		require.Equal(t, []string{ip1}, b.ask(name).Zones[0].Records[0].Values, "the cache has the edit, so this tests nothing")

		fresh := b.ask("fresh&" + name)
		require.Empty(t, fresh.NotFresh)
		require.Equal(t, []string{ip2}, fresh.Zones[0].Records[0].Values)
		require.Equal(t, "green", fresh.Zones[0].Records[0].Owner)

		w.put(set("app", "A", ip3))
		w.Deny(w.zone)
		cached := b.ask("fresh&" + name)
		require.Contains(t, cached.NotFresh, "cannot read")
		require.Equal(t, []string{ip2}, cached.Zones[0].Records[0].Values)
	})
}

func TestAHostInNoZone(t *testing.T) {
	adjust := func(t *testing.T, b *cluster) (names []string) {
		adjusted, err := b.hook.AdjustEndpoints([]*endpoint.Endpoint{ep("app", "A", ip1), ep("app.example.org", "A", ip1)})
		require.NoError(t, err)
		for _, e := range adjusted {
			names = append(names, e.DNSName)
		}
		return names
	}
	t.Run("is left out, and reported at once", func(t *testing.T) {
		storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
			b := w.sidecar("b")
			require.Equal(t, []string{"app.example.com"}, adjust(t, b))
			require.Len(t, b.problems(), 1)
			require.Equal(t, "app.example.org", b.problems()[0].Name)
			b.reports("no_zone", "no managed zone")
		})
	})
	t.Run("stays while an account cannot be listed", func(t *testing.T) {
		storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
			w.AddZone("example.org", sim.Account("other", "dns"))
			w.Inject(sim.Match{Actor: "dns"}, sim.Fault{Err: sim.ErrAccessDenied})
			b := w.sidecar("b", "--aws-zone-role=example.org=arn:aws:iam::222222222222:role/dns")
			require.Equal(t, []string{"app.example.com", "app.example.org"}, adjust(t, b))
			require.Len(t, b.problems(), 1)
			b.reports("zone_unreadable", "")
		})
	})
}

func TestARequestThatIsTurnedAwayIsAProblem(t *testing.T) {
	for _, path := range []string{"/adjustendpoints", "/records"} {
		t.Run(path, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				b := w.sidecar("b", "--max-body-size=1000")
				b.settle()
				answer := send(b.Webhook(), http.MethodPost, path, "["+strings.Repeat(" ", 20_000)+"]", "Content-Type", api.MediaType)
				require.Equal(t, http.StatusServiceUnavailable, answer.Code)
				b.reports("too_large", "--max-body-size")
				require.False(t, b.statusIsOK())

				b.settle(ep("app", "A", ip1))
				require.Empty(t, b.problems())
			})
		})
	}
}

func TestProgressTellsAStallFromARefusal(t *testing.T) {
	age := func(b *cluster, operation string) time.Duration {
		return time.Since(time.Unix(int64(b.metric("last_success_timestamp_seconds", operation)), 0))
	}
	const interval, syncs = time.Minute, 10
	t.Run("an unknown health check", func(t *testing.T) {
		storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
			b := w.sidecar("b")
			b.settle(ep("app", "A", ip1))
			for range syncs {
				b.tick(interval, ep("app", "A", ip1), ep("checked", "A", ip1, "id=x", "aws/weight=1", "aws/health-check-id=unknown"))
				require.Less(t, age(b, "progress"), 2*interval)
			}
			b.reports("rejected", "unknown")
			require.GreaterOrEqual(t, age(b, "sync"), syncs*interval)
		})
	})
	t.Run("a write outage", func(t *testing.T) {
		storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
			b := w.sidecar("b")
			b.settle(ep("app", "A", ip1))
			mend := w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: sim.ErrUnavailable})
			for range syncs {
				b.tick(interval, ep("app", "A", ip2))
			}
			require.GreaterOrEqual(t, age(b, "progress"), syncs*interval)
			mend()
			b.tick(interval, ep("app", "A", ip2))
			require.Less(t, age(b, "progress"), 2*interval)
		})
	})
}

func TestStatusFails(t *testing.T) {
	t.Run("while names are queued", func(t *testing.T) {
		storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
			b, wanted := w.sidecar("b", "--aws-batch-change-size=2"), many("n", 10, ip1)
			w.slowWrites()
			b.tick(10*time.Second, wanted...)
			b.tick(10*time.Second, wanted...)
			b.reports("queued", "waits for its turn")
			require.False(t, b.statusIsOK())
			time.Sleep(time.Minute)
			require.True(t, b.statusIsOK())
		})
	})
	t.Run("for a record that the controller does not ask for", func(t *testing.T) {
		storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
			b, mail := w.sidecar("b"), ep("mail", "MX", "10 mx.example.org")
			b.reconfigure(func(cfg *externaldns.Config) { cfg.ManagedDNSRecordTypes = []string{"A"} })
			b.sync(mail)
			require.True(t, b.statusIsOK())
			b.sync(mail)
			time.Sleep(5 * time.Second) // its apply could still come
			b.reports("unapplied", "--managed-record-types")
			require.False(t, b.statusIsOK())
		})
	})
}

func TestAHealthyClusterHasNoFault(t *testing.T) {
	usual := []*endpoint.Endpoint{
		ep("app", "A", ip1+"|"+ip2), ep("slow", "A", ip1, "ttl=60"), ep("six", "AAAA", "2001:DB8:0::1"), ep("*.wild", "A", ip1),
		ep("lb", "CNAME", elb), ep("www", "CNAME", "app.example.com", "alias=true"), ep("Ext", "CNAME", "Elsewhere.example.org."),
		ep("text", "TXT", "v=spf1 -all"), ep("mail", "MX", "10 mx.example.org"), ep("member", "A", ip1, "id=x", "aws/weight=1"), ep("app.example.org", "A", ip1),
	}
	for _, flag := range []string{
		"--policy=sync", "--policy=upsert-only", "--registry=noop", "--dry-run", "--delete-grace=1h",
		"--exclude-domains=slow.example.com", "--cluster-weight=10 --cluster-id=blue",
	} {
		t.Run(flag, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				private := w.AddZone("example.com", sim.Private())
				b, wanted := w.sidecar("b", strings.Fields(flag)...), append([]*endpoint.Endpoint{ep("gone", "A", ip1), ep("pinned", "A", ip1, "aws/hosted-zone-id="+private)}, usual...)
				for sync := range 6 {
					b.tick(time.Minute, wanted[sync/3:]...)
					require.True(t, b.statusIsOK(), "after sync %d: %#v", sync+1, b.problems())
				}
				require.Zero(t, b.logged("level=WARN msg=problem"))
			})
		})
	}
}
