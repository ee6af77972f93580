package scenario_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// count returns how many sets of the zone start with a text.
func (w *world) count(prefix string) int { return w.countIn(w.zone, prefix) }

func (w *world) countIn(zone, prefix string) int {
	return len(slices.DeleteFunc(w.contents(zone), func(s string) bool { return !strings.HasPrefix(s, prefix) }))
}

func (c *cluster) standing() []guard.Hold {
	return c.Provider.Dump(status.DumpFilter{Summary: true}).Holds
}

func (c *cluster) approve() {
	c.w.t.Helper()
	_, err := c.Provider.ApproveDeletes("")
	require.NoError(c.w.t, err)
}

// dropsAll wants nothing any more. With no Kubernetes to give a reason, that takes an approval from three names up.
func (c *cluster) dropsAll() {
	c.w.t.Helper()
	if c.sync(); len(c.standing()) > 0 {
		c.approve()
		c.sync()
	}
}

// journal returns the flag for a new one.
func (w *world) journal() string { return "--journal=file:" + filepath.Join(w.t.TempDir(), "journal") }

func in(namespace string, endpoints []*endpoint.Endpoint) []*endpoint.Endpoint {
	for _, e := range endpoints {
		e.Labels[endpoint.ResourceLabelKey] = "ingress/" + namespace + "/web"
	}
	return endpoints
}

func TestAHoldOutlastsARestartAndNewNames(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("app", 100, "b")
		b, typo := w.sidecar("b"), many("typo", 100, ip1)
		b.sync(typo...)
		id := b.standing()[0].ID
		require.Contains(t, w.Commits()[0].Comment, "reason=hold 100", "the stamps go first")

		b.restart()
		_, err := b.hook.Records(t.Context())
		require.NoError(t, err)
		require.Equal(t, id, b.standing()[0].ID, "it is known before the controller asks for anything")
		b.sync(typo...)
		w.Reset()
		b.sync(typo...)
		require.Equal(t, 1, w.Requests("", ""), "a sync under a hold costs what an idle one does")
		require.Equal(t, []int{100, 100}, []int{w.count("app"), w.count("typo")})
		b.reports("held", "--approve-deletes="+id)

		b.restart("--approve-deletes=" + strings.ToUpper(id))
		b.settle(typo...)
		require.Equal(t, []int{0, 0}, []int{w.count("app"), w.count("a-app")})
		require.Empty(t, b.faults())
		b.sync()
		b.restart()
		b.sync()
		require.Equal(t, 100, w.count("typo"), "an id that is left approves nothing later")
	})
}

func TestRestoringSomeReleasesNoOthers(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b, all := w.sidecar("b"), many("app", 35, ip1)
		b.settle(all...)
		b.sync(all[:4]...)
		for range 2 {
			b.sync(all[:16]...)
			b.sync(all[:16]...)
			require.Equal(t, 35, w.count("app"))
			require.Len(t, b.standing()[0].Records, 19)
			b.restart()
		}

		b.sync(all[2:16]...)
		require.Len(t, b.standing(), 2, "with two more, the losses pass the thresholds, under an id of their own")
		later := b.standing()[slices.IndexFunc(b.standing(), func(h guard.Hold) bool { return len(h.Records) == 2 })]
		_, err := b.Provider.ApproveDeletes(later.ID)
		require.NoError(t, err)
		b.sync(all[2:16]...)
		require.Equal(t, 33, w.count("app"))

		b.settle(all...)
		require.Empty(t, b.problems())
		b.restart()
		b.settle(all[1:]...)
		require.Equal(t, 34, w.count("app"), "no stamp is left")
	})
}

func TestOnlyAReplacementEscapesGuardAndGrace(t *testing.T) {
	each := func(recordType, target string, options ...string) (out []*endpoint.Endpoint) {
		for i := range 30 {
			out = append(out, ep(fmt.Sprintf("app%05d", i), recordType, target, options...))
		}
		return out
	}
	weighted := []string{"id=one", "webhook/aws-weight=1"}
	for name, c := range map[string]struct {
		before, after []*endpoint.Endpoint
		kept          string
	}{
		"a TXT for an A":            {each("A", ip1), each("TXT", `"text"`), "A"},
		"an AAAA for an A":          {each("A", ip1), each("AAAA", "2001:db8::1"), "A"},
		"an MX for a TXT":           {each("TXT", `"text"`), each("MX", "10 mail.example.org"), "TXT"},
		"a CNAME for an A":          {each("A", ip1), each("CNAME", "x.example.org"), ""},
		"an A for an alias":         {each("CNAME", elb), each("A", ip1), ""},
		"a member for a simple A":   {each("A", ip1), each("A", ip1, weighted...), ""},
		"a member for an alias":     {each("CNAME", elb), each("A", ip1, weighted...), ""},
		"one member for another":    {each("A", ip1, weighted...), each("A", ip2, "id=two", "webhook/aws-weight=1"), ""},
		"one member of two dropped": {append(each("A", ip1, weighted...), each("A", ip1, "id=two", "webhook/aws-weight=1")...), each("A", ip2, weighted...), "A"},
	} {
		for _, flag := range []string{"--deletion-guard-percent=40", "--deletion-guard-percent=100"} {
			t.Run(name+" "+flag, func(t *testing.T) {
				storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
					b := w.sidecar("b", "--delete-grace=1h", flag)
					b.settle(c.before...)
					b.sync(c.after...)
					if c.kept == "" {
						require.Equal(t, 30, w.count("app"))
						require.Empty(t, b.standing())
						return
					}
					require.Equal(t, 60, w.count("app"))
					if strings.HasSuffix(flag, "=40") {
						require.Len(t, b.standing()[0].Records, 30)
						require.Equal(t, c.kept, b.standing()[0].Records[0].Type)
					}
				})
			})
		}
	}
}

func TestAHeldRecordIsNotReplaced(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("app", 30, "b")
		b, cname := w.sidecar("b"), ep("app00000", "CNAME", "x.org")
		b.sync()
		b.refused("blocked", "its delete is held; want it again, or run `webhook approve-deletes`", cname)
		_, err := b.Provider.ApproveDeletes("")
		require.NoError(t, err)
		b.settle(cname)
		w.holds("app00000 CNAME x.org", "cname-app00000 claim(b)")
	})
}

func TestARecordThatLeavesAZoneIsADeleteThere(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		b, inOne := w.sidecar("b"), many("app", 100, ip1)
		b.settle(inOne...)
		for _, e := range inOne[:10] {
			e.SetProviderSpecificProperty("webhook/aws-hosted-zone-id", private)
		}
		b.settle(inOne...)
		require.Equal(t, []int{90, 100}, []int{w.count("app"), w.countIn(private, "app")})
		require.Empty(t, b.problems())

		for _, e := range inOne {
			e.SetProviderSpecificProperty("webhook/aws-hosted-zone-id", private)
		}
		for range 2 {
			b.sync(inOne...)
			b.sync(inOne...)
			require.Equal(t, 90, w.count("app"))
			require.Len(t, b.standing()[0].Records, 90)
			b.restart()
		}
		b.sync(inOne...)
		b.approve()
		b.settle(inOne...)
		require.Equal(t, []int{0, 100}, []int{w.count("app"), w.countIn(private, "app")})
		require.Empty(t, b.problems())
	})
}

func TestAHeldRecordCanBeTakenOverByName(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("app", 30, "a")
		a, wanted := w.sidecar("a", "--delete-grace=1h"), many("app", 30, ip2)
		a.sync()
		_, _ = w.sidecar("c").try(wanted...)
		require.Contains(t, w.contents(w.zone), "a-app00000 claim(a)", "a hold is no release")
		b := w.sidecar("b", "--take-over-from=a")
		b.settle(wanted...)
		a.rescan()
		a.sync()
		a.sync()
		require.Empty(t, a.problems())
		b.restart()
		b.settle(wanted[1:]...)
		require.Equal(t, 29, w.count("app"), "the stamps did not move with the records")
	})
}

func TestAStaleViewDeletesNothingThatAnotherReplicaHolds(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		one, other, all := w.sidecar("b"), w.sidecar("b"), many("app", 30, ip1)
		one.settle(all...)
		other.settle(all...)
		one.sync()
		other.sync(all[1:]...)
		require.Equal(t, 30, w.count("app"))
	})
}

func TestNewNamesWaitForTheFirstStamp(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		org := w.AddZone("example.org")
		w.seed("app", 100, "b")
		b, kept := w.sidecar("b"), ep("kept.example.org", "A", ip1)
		b.settle(append(many("app", 100, ip1), kept)...)
		wanted := []*endpoint.Endpoint{ep("kept.example.org", "A", ip2)}
		for i := range 150 {
			wanted = append(wanted, ep(fmt.Sprintf("typo%d.example.org", i), "A", ip1))
		}
		mend := w.Inject(sim.Match{Op: sim.OpChange, ZoneID: w.zone}, sim.Fault{Err: sim.ErrUnavailable})
		for range 2 {
			b.refused("write_failed", "until the new hold is stamped", wanted...)
			require.Zero(t, w.countIn(org, "typo"), "a restart would count them, and find the deletes few")
			require.Contains(t, w.contents(org), "kept.example.org A "+ip2, "an update does not wait")
			b.restart()
		}
		_, _ = b.try(wanted...)
		time.Sleep(5 * time.Minute)
		_, _ = b.try(wanted...)
		require.Equal(t, 150, w.countIn(org, "typo"), "one zone does not stop another for good")

		mend()
		b.sync(wanted...)
		b.restart()
		b.sync(wanted...)
		require.Equal(t, 100, w.count("app"))
	})
}

func TestSoakALargeHoldWithARestartAndANameThatKeepsFailing(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		const n = 1500
		w.seed("app", n, "b")
		w.rejects("a-app01234.")
		b, typo := w.sidecar("b"), many("typo", n, ip1)
		syncs := func(times int) {
			for range times {
				_, _ = b.try(typo...)
				time.Sleep(10 * time.Second)
			}
		}
		_, _ = b.try(typo...)
		b.restart()
		syncs(12)
		require.Equal(t, []int{n, n}, []int{w.count("app"), w.count("typo")})
		require.Len(t, b.standing(), 2, "what was stamped before the restart, and the rest")
		require.EqualValues(t, n, b.metric("held_deletes"))
		b.reports("rejected", "not to be changed")

		_, err := b.Provider.ApproveDeletes("")
		require.NoError(t, err)
		syncs(12)
		require.Equal(t, 1, w.count("app"))
		require.Len(t, b.faults(), 1)
		b.reports("rejected", "not to be changed")
	})
}

func TestTheGuardByNamespaceAndZone(t *testing.T) {
	var inOrg []*endpoint.Endpoint
	for i := range 25 {
		inOrg = append(inOrg, ep(fmt.Sprintf("shop%d.example.org", i), "A", ip1))
	}
	for by, reason := range map[string]string{"None": "", "namespace": "25 of our 25 names in namespace shop", " Zone ,namespace": "25 of our 25 names in zone ", "zone": "25 of our 25 names in zone "} {
		t.Run(by, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				org := w.AddZone("example.org")
				b, rest := w.sidecar("b", "--deletion-guard-by="+by), in("rest", many("app", 35, ip1))
				b.settle(append(in("shop", inOrg), rest...)...)
				b.restart()
				if b.sync(rest...); reason == "" {
					require.Zero(t, w.countIn(org, "shop"))
					return
				}
				require.Equal(t, 25, w.countIn(org, "shop"))
				b.reports("held", reason)
			})
		})
	}
}

func TestAPlainProviderHoldsInMemory(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--registry=noop")
		b.settle(many("app", 30, ip1)...)
		b.sync(many("typo", 100, ip1)...)
		b.sync(many("typo", 100, ip1)...)
		require.Equal(t, []int{30, 100}, []int{w.count("app"), w.count("typo")})
		_, err := b.Provider.ApproveDeletes("")
		require.NoError(t, err)
		b.settle(many("typo", 100, ip1)...)
		require.Zero(t, w.count("app"))
	})
}

func TestAHoldFitsInAFullEncryptedClaim(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--deletion-guard-names=0", "--txt-encrypt-enabled", "--txt-encrypt-aes-key="+strings.Repeat("k", 32), "--cluster-id=production-eu-west-1")
		b.settle(ep("app", "CNAME", elb, "resource=ingress/"+strings.Repeat("shop-7/", 40)))
		b.sync()
		b.restart("--deletion-guard-percent=100")
		b.sync()
		require.Equal(t, 2, w.count("app"))
		require.Len(t, b.standing()[0].Records, 2)
	})
}

func TestTheInTreeProviderCanDeleteMarkedClaims(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--deletion-guard-names=0", "--deletion-guard-percent=0")
		b.settle(ep("app", "A", ip1), ep("web", "CNAME", elb, "webhook/protect=true"))
		b.sync()
		require.Len(t, b.standing(), 1)
		w.inTree("b").settle()
		w.holds()
	})
}
