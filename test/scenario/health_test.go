package scenario_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	blueCheck  = "--cluster-health-check=https://blue.example.net/healthz"
	otherCheck = "--cluster-health-check=tcp://other.example.net:443"
	weighted   = "--cluster-weight=90"
)

// readable is a Kubernetes in which the object of every [checked] endpoint can be read.
func readable() *objects {
	return &objects{settings: map[string]map[string]string{"ingress/shop/app": {}}}
}

func checked(name, url string, options ...string) *endpoint.Endpoint {
	if url != "" {
		options = append(options, "webhook/health-check="+url)
	}
	return ep(name, "A", ip1, append(options, "resource=ingress/shop/app")...)
}

// checkHosts returns the host of every check that exists.
func (w *world) checkHosts() []string {
	hosts := []string{}
	for _, c := range w.HealthChecks() {
		hosts = append(hosts, aws.ToString(c.Config.FullyQualifiedDomainName))
	}
	slices.Sort(hosts)
	return hosts
}

// checkOf returns the host that a member's check asks: "" if it has none, and "gone" if that was deleted.
func (w *world) checkOf(zone, name, id string) string {
	w.t.Helper()
	s, ok := w.Get(zone, full(name), "A", id)
	require.True(w.t, ok, "%s is not in the zone", name)
	for _, c := range w.HealthChecks() {
		if c.ID == aws.ToString(s.HealthCheckId) {
			return aws.ToString(c.Config.FullyQualifiedDomainName)
		}
	}
	if s.HealthCheckId != nil {
		return "gone"
	}
	return ""
}

func (w *world) deletedNoCheckInUse() {
	w.t.Helper()
	for _, c := range w.DeletedHealthChecks() {
		require.Empty(w.t, c.InUse, "check %s was deleted while in use", c.ID)
	}
}

// keepSyncing syncs once a minute, whatever the answer.
func (c *cluster) keepSyncing(minutes int, wanted ...*endpoint.Endpoint) {
	for range minutes {
		time.Sleep(time.Minute)
		_, _ = c.try(wanted...)
	}
}

func TestNoHealthCheckIsManagedByDefault(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecarWith(readable(), "b", weighted)
		b.settle(checked("app", "https://app.example.net/"), checked("plain", ""))
		b.keepSyncing(25, checked("app", "https://app.example.net/"), checked("plain", ""))
		b.reports("health_check", "set --health-check-annotation-limit")
		require.Len(t, b.problems(), 1)
		require.Empty(t, w.checkOf(w.zone, "app", "b"))
		require.Zero(t, w.Requests("", sim.OpListChecks)+w.Requests("", sim.OpCreateCheck))
	})
}

func TestManyNamesShareTheClustersCheck(t *testing.T) {
	const names = 1000
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.zone = w.AddZone("big.example.com", sim.Quota(3*names))
		wanted := many("app", names, ip1)
		for _, e := range wanted {
			e.DNSName = strings.Replace(e.DNSName, ".", ".big.", 1)
		}
		b := w.sidecar("b", weighted, blueCheck, "--aws-requests-per-second=1000", "--aws-changes-per-second=100000")
		b.settle(wanted...)
		require.Equal(t, []string{"blue.example.net"}, w.checkHosts())
		for _, s := range w.Sets(w.zone) {
			require.True(t, s.Type != "A" || aws.ToString(s.HealthCheckId) == w.HealthChecks()[0].ID)
		}
		require.EqualValues(t, names, b.metric("changes_total"), "each record is written once, with its check")

		b.sync(wanted...)
		w.Reset()
		b.sync(wanted...)
		require.Equal(t, 1, w.Requests("", ""), "an idle sync")

		b.restart()
		b.settle(wanted...)
		w.wrote()
		require.Len(t, w.HealthChecks(), 1)
		require.Empty(t, b.problems())
	})
}

func TestWhichCheckARecordGets(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddHealthCheck("own")
		member := []string{"id=b", "webhook/aws-weight=1"}
		b := w.sidecarWith(readable(), "b", blueCheck, "--health-check-annotation-limit=5")
		b.settle(checked("simple", ""), checked("cluster", "", member...), checked("opted-out", " OFF ", member...),
			checked("one", "http://one.example.net", member...), checked("same", " HTTP://One.Example.NET.:80/ ", member...),
			checked("own", "", append(member, "webhook/aws-health-check-id=own")...),
			checked("primary", "", "id=b", "webhook/aws-failover=PRIMARY"))
		require.Equal(t, []string{"", "blue.example.net", "one.example.net"}, w.checkHosts())
		require.Empty(t, w.checkOf(w.zone, "simple", ""))
		for name, host := range map[string]string{"cluster": "blue.example.net", "primary": "blue.example.net", "opted-out": "", "one": "one.example.net", "same": "one.example.net"} {
			require.Equal(t, host, w.checkOf(w.zone, name, "b"), name)
		}
		own, _ := w.Get(w.zone, full("own"), "A", "b")
		require.Equal(t, "own", *own.HealthCheckId)
		require.Empty(t, b.problems())
	})
}

func TestAURLThatCannotWorkIsRefusedAndTheRecordIsWritten(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.sidecar("g", weighted).settle(ep("shared", "A", ip2))
		b := w.sidecarWith(readable(), "b", weighted, "--health-check-annotation-limit=5")
		b.settle(checked("shared", ""))
		for url, reason := range map[string]string{
			"http://10.0.0.1/":              "10.0.0.1 is a private or reserved address",
			"https://app.shop.svc/":         "is a private name",
			"https://APP.example.com./ping": "the record's own name",
			"https://shared.example.com/":   "other clusters answer for shared.example.com too",
			"app.example.net":               "not an http, https or tcp URL",
		} {
			b.settle(checked("shared", ""), checked("app", url))
			b.reports("health_check", reason)
			require.Empty(t, w.checkOf(w.zone, "app", "b"))
		}
		b.settle(checked("shared", ""), checked("*.wild", "https://a.wild.example.com/"))
		b.reports("health_check", "the record's own name")
		require.Empty(t, w.HealthChecks())

		b.settle(checked("app", "https://app.example.net/"))
		require.Empty(t, b.problems())
		b.settle(checked("app", "htps://app.example.net/"))
		b.reports("health_check", "it keeps the check that it has")
		b.keepSyncing(25, checked("app", "htps://app.example.net/"))
		require.Equal(t, "app.example.net", w.checkOf(w.zone, "app", "b"), "a typo takes no check away")
	})
}

func TestARecordIsWrittenWithoutTheCheckThatCannotBeHad(t *testing.T) {
	deny := func(op sim.Op) func(*world) func() {
		return func(w *world) func() { return w.Inject(sim.Match{Op: op}, sim.Fault{Err: sim.ErrAccessDenied}) }
	}
	for reason, spoil := range map[string]func(*world) (mend func()){
		"raise the quota":                 func(w *world) func() { w.HealthCheckQuota(0); return func() { w.HealthCheckQuota(1) } },
		"allow route53:CreateHealthCheck": deny(sim.OpCreateCheck),
		"allow route53:ListHealthChecks":  deny(sim.OpListChecks),
		"still being made":                func(w *world) func() { return w.Inject(sim.Match{Op: sim.OpCreateCheck}, sim.Fault{Hang: true}) },
	} {
		t.Run(reason, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				w.allChecksPass()
				mend := spoil(w)
				b := w.sidecar("b", weighted, blueCheck)
				b.sync(many("app", 30, ip1)...)
				require.Empty(t, w.checkOf(w.zone, "app00000", "b"))
				b.reports("health_check", reason)
				b.reports("health_check", "lacking on 30 of our records")
				require.Len(t, b.problems(), 1)

				mend()
				b.keepSyncing(7, many("app", 30, ip1)...)
				require.Equal(t, "blue.example.net", w.checkOf(w.zone, "app00029", "b"))
				require.Len(t, w.HealthChecks(), 1)
				require.Empty(t, b.problems())
			})
		})
	}
}

func TestAFailedListingTakesNoCheckAway(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecarWith(readable(), "b", weighted, blueCheck)
		b.settle(checked("app", ""))
		w.Reset()
		w.Inject(sim.Match{Op: sim.OpListChecks}, sim.Fault{Err: sim.ErrUnavailable})
		b.restart()
		b.keepSyncing(25, checked("app", ""))
		w.wrote()
		b.reports("health_check", "ListHealthChecks")
		require.Len(t, w.HealthChecks(), 1)
	})
}

func TestTheAnnotationMakesNoMoreChecksThanItsLimit(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.allChecksPass()
		b := w.sidecarWith(readable(), "b", weighted, blueCheck, "--health-check-annotation-limit=2")
		first := checked("first", "https://z.example.net/")
		b.settle(first)
		for i := range 30 { // an object that changes its URL on every sync
			b.keepSyncing(1, first, checked("restless", fmt.Sprintf("https://a%d.example.net/", i)), checked("plain", ""))
			require.LessOrEqual(t, len(w.HealthChecks()), 3)
			require.Equal(t, "z.example.net", w.checkOf(w.zone, "first", "b"))
		}
		b.reports("health_check", "--health-check-annotation-limit is reached")
		require.Equal(t, "blue.example.net", w.checkOf(w.zone, "restless", "b"))

		wanted := []*endpoint.Endpoint{first, checked("restless", "https://last.example.net/"), checked("plain", "")}
		b.keepSyncing(25, wanted...)
		require.Equal(t, []string{"blue.example.net", "last.example.net", "z.example.net"}, w.checkHosts())
		require.Empty(t, b.problems())

		b.restart("--health-check-annotation-limit=1")
		b.keepSyncing(25, wanted...)
		require.Equal(t, []string{"blue.example.net", "z.example.net"}, w.checkHosts())
		w.deletedNoCheckInUse()
	})
}

func TestANewURLMakesANewCheckAndTheOldOneGoes(t *testing.T) {
	for name, kubernetes := range map[string]provider.Objects{"with Kubernetes": readable(), "without": nil} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.allChecksPass()
				wanted := []*endpoint.Endpoint{checked("app", ""), ep("lb", "CNAME", elb, "resource=ingress/shop/app")}
				b := w.sidecarWith(kubernetes, "b", weighted, blueCheck)
				b.settle(wanted...)
				b.restart(otherCheck)
				b.sync(wanted...)
				b.settle(wanted...)
				require.Equal(t, "other.example.net", w.checkOf(w.zone, "app", "b"))
				b.keepSyncing(15, wanted...)
				require.Len(t, w.HealthChecks(), 2, "it is kept for longer than a rescan")
				require.EqualValues(t, 1, b.metric("health_checks", "unused"))
				b.keepSyncing(10, wanted...)
				require.Equal(t, []string{"other.example.net"}, w.checkHosts())

				b.restart("--cluster-health-check=")
				b.keepSyncing(25, wanted...)
				require.Empty(t, w.checkOf(w.zone, "app", "b"))
				require.Empty(t, w.HealthChecks())
				require.Empty(t, b.problems())
				w.deletedNoCheckInUse()
			})
		})
	}
}

func TestTheUnusedChecksOfOthersAreLeftAlone(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddHealthCheck("hand-made")
		for _, other := range []*cluster{w.sidecar("g", weighted, blueCheck), w.sidecar("b", weighted, blueCheck, "--cluster-id=two")} {
			other.settle(ep("app", "A", ip1))
			other.settle()
		}
		b := w.sidecar("b", weighted, blueCheck)
		b.settle(ep("app", "A", ip1))
		require.Len(t, w.HealthChecks(), 4)
		b.keepSyncing(25)
		require.Len(t, w.HealthChecks(), 3)
	})
}

func TestACheckIsKeptWhileAnySetOfTheAccountNamesIt(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		elsewhere := w.AddZone("example.org")
		b := w.sidecar("b", weighted, blueCheck, "--domain-filter=example.com")
		b.settle(ep("app", "A", ip1))
		borrower := sim.Weighted(set("app.example.org", "A", ip1), "hand-made", 1)
		borrower.HealthCheckId = &w.HealthChecks()[0].ID
		w.Put(elsewhere, borrower)
		b.keepSyncing(60)
		require.Len(t, w.HealthChecks(), 1)
		require.Empty(t, b.problems())

		w.Remove(elsewhere, borrower)
		time.Sleep(24 * time.Hour)
		b.keepSyncing(1)
		require.Empty(t, w.HealthChecks())
	})
}

func TestSidecarsOfOneOwnerWithOtherZonesLeaveEachOthersChecks(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		org := w.AddZone("example.org")
		w.sidecar("b", weighted, blueCheck, "--domain-filter=example.org").settle(ep("app.example.org", "A", ip1))
		w.Deny(org)
		w.sidecar("g", weighted, otherCheck, "--domain-filter=example.com").settle(ep("unwritten", "A", ip1))
		b := w.sidecar("b", weighted, blueCheck, "--domain-filter=example.com")
		b.settle(ep("app", "A", ip1))
		require.Len(t, w.HealthChecks(), 3)
		b.keepSyncing(30)
		require.Len(t, w.HealthChecks(), 2, "only its own goes, though a zone of the account cannot be read")
		require.Empty(t, b.problems())
		w.deletedNoCheckInUse()
	})
}

func TestNoCheckIsDeletedWhileAManagedZoneCannotBeRead(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.allChecksPass()
		org := w.AddZone("example.org")
		b := w.sidecar("b", weighted, blueCheck)
		b.settle(ep("app.example.org", "A", ip1))
		mend := w.Deny(org)
		b.restart(otherCheck)
		b.keepSyncing(30, ep("app.example.org", "A", ip1))
		require.Equal(t, "blue.example.net", w.checkOf(org, "app.example.org", "b"))
		b.reports("health_check", "it may be in use")
		mend()
		b.keepSyncing(35, ep("app.example.org", "A", ip1))
		require.Equal(t, []string{"other.example.net"}, w.checkHosts())
		require.Empty(t, b.problems())
	})
}

func TestAnUnusedCheckThatCannotBeDeletedIsReported(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		mend := w.Inject(sim.Match{Op: sim.OpDeleteCheck}, sim.Fault{Err: sim.ErrAccessDenied})
		b := w.sidecar("b", weighted, blueCheck)
		b.settle(ep("app", "A", ip1))
		b.keepSyncing(25)
		b.reports("health_check", "allow route53:DeleteHealthCheck")
		mend()
		b.keepSyncing(12)
		require.Empty(t, w.HealthChecks())
		require.Empty(t, b.problems())
	})
}

func TestLostRepliesAndKillsLeakNoCheck(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		mend := w.Inject(sim.Match{Op: sim.OpCreateCheck}, sim.Fault{LoseReply: true})
		mendWrites := w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: sim.ErrAccessDenied})
		b := w.sidecar("b", weighted, blueCheck)
		b.keepSyncing(3, ep("app", "A", ip1))
		b.restart()
		b.keepSyncing(3, ep("app", "A", ip1))
		require.Len(t, w.HealthChecks(), 1, "a restart finds it")
		for range 20 {
			b.restart()
			b.keepSyncing(6, ep("app", "A", ip1))
		}
		require.LessOrEqual(t, len(w.HealthChecks()), 3, "a crash loop")

		mend()
		mendWrites()
		w.Inject(sim.Match{Op: sim.OpDeleteCheck}, sim.Fault{LoseReply: true})
		b.restart()
		b.keepSyncing(45, ep("app", "A", ip1))
		require.Len(t, w.HealthChecks(), 1)
		require.Equal(t, "blue.example.net", w.checkOf(w.zone, "app", "b"))
		require.Empty(t, b.problems())
		w.deletedNoCheckInUse()
	})
}

func TestTwoReplicasSettleOnOneCheck(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		one, two := w.sidecar("b", weighted, blueCheck), w.sidecar("b", weighted, blueCheck)
		w.Before(sim.Match{Op: sim.OpCreateCheck, Times: 1}, func() { _, _ = two.Sync(t.Context(), ep("app", "A", ip1), ep("www", "A", ip1)) })
		_, _ = one.try(ep("app", "A", ip1), ep("www", "A", ip1))
		require.Len(t, w.HealthChecks(), 2)
		for minute := range 30 {
			if minute == 5 {
				w.Reset()
			}
			one.keepSyncing(1, ep("app", "A", ip1), ep("www", "A", ip1))
			_, _ = two.try(ep("app", "A", ip1), ep("www", "A", ip1))
		}
		w.wrote()
		require.Len(t, w.HealthChecks(), 1)
		require.Equal(t, "blue.example.net", w.checkOf(w.zone, "www", "b"))
		w.deletedNoCheckInUse()
	})
}

func TestAReplicaDoesNotAttachTheCheckThatAnotherIsDeleting(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		old := w.sidecar("b", weighted, blueCheck)
		old.settle(ep("app", "A", ip1))
		w.Before(sim.Match{Op: sim.OpDeleteCheck, Times: 1}, func() {
			_, _ = w.sidecar("b", weighted, blueCheck).Sync(t.Context(), ep("app", "A", ip1))
		})
		for len(w.DeletedHealthChecks()) == 0 {
			old.keepSyncing(1)
			time.Sleep(5 * time.Second)
			synctest.Wait()
		}
		w.deletedNoCheckInUse()
		require.Equal(t, "blue.example.net", w.checkOf(w.zone, "app", "b"))
	})
}

func TestACheckThatSomeoneDeletesIsReplaced(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.allChecksPass()
		b := w.sidecar("b", weighted, blueCheck)
		b.settle(ep("app", "A", ip1))
		w.RemoveHealthCheck(w.HealthChecks()[0].ID)
		b.keepSyncing(12, ep("app", "A", ip1))
		require.Equal(t, "blue.example.net", w.checkOf(w.zone, "app", "b"))

		w.RemoveHealthCheck(w.HealthChecks()[0].ID)
		b.keepSyncing(12, ep("app", "A", ip1), ep("new", "A", ip1))
		require.Equal(t, "blue.example.net", w.checkOf(w.zone, "new", "b"))
		require.Empty(t, b.problems())
	})
}

func TestARejectedWriteShowsAtOnceThatItsCheckIsGone(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b := w.sidecar("b", weighted, blueCheck)
		b.settle(ep("app", "A", ip1))
		w.RemoveHealthCheck(w.HealthChecks()[0].ID)
		b.keepSyncing(2, ep("app", "A", ip1), ep("new", "A", ip1))
		require.Equal(t, "blue.example.net", w.checkOf(w.zone, "new", "b"))
	})
}

func TestARecordThatIsTakenOverLosesItsFormerOwnersCheck(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.allChecksPass()
		member := ep("app", "A", ip1, "id=one", "webhook/aws-weight=1")
		a := w.sidecar("a", otherCheck)
		a.settle(member)
		b := w.sidecar("b", blueCheck, "--take-over-from=a")
		b.sync(member)
		require.NotEqual(t, "other.example.net", w.checkOf(w.zone, "app", "one"))
		b.settle(member)
		require.Equal(t, "blue.example.net", w.checkOf(w.zone, "app", "one"))
		a.keepSyncing(35)
		require.Equal(t, []string{"blue.example.net"}, w.checkHosts())
	})
}

func TestEachAccountOfARecordHasItsOwnCheck(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private(), sim.Account("222", "inner"))
		b := w.sidecar("b", weighted, blueCheck, "--aws-zone-role="+private+"=arn:aws:iam::222222222222:role/inner")
		b.settle(ep("app", "A", ip1))
		b.restart()
		w.Reset()
		b.keepSyncing(25, ep("app", "A", ip1))
		b.settle(ep("app", "A", ip1))
		w.wrote()
		require.Empty(t, b.problems())
		require.Len(t, w.HealthChecks(), 2)
		for _, c := range w.HealthChecks() {
			s, _ := w.Get(map[string]string{"": w.zone, "222": private}[c.Account], full("app"), "A", "b")
			require.Equal(t, c.ID, aws.ToString(s.HealthCheckId))
		}
	})
}

func TestADryRunMakesAndDeletesNoCheck(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", weighted, blueCheck)
		b.settle(ep("app", "A", ip1))
		b.settle()
		b.restart(otherCheck, "--dry-run")
		b.keepSyncing(25, ep("app", "A", ip1))
		require.Equal(t, []string{"blue.example.net"}, w.checkHosts())
		b.reports("policy", "a health check of tcp://other.example.net:443 would be made")
	})
}
