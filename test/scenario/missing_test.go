package scenario_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// shows demands what the status command would exit with, and that its text has these parts.
func (c *cluster) shows(ok bool, parts ...string) string {
	c.w.t.Helper()
	summary := c.Provider.Status(c.w.t.Context())
	text := display.Text(summary, false)
	require.Equal(c.w.t, ok, summary.OK(), text)
	require.Less(c.w.t, strings.Count(text, "\n"), 100, text)
	for _, part := range parts {
		require.Contains(c.w.t, text, part)
	}
	return text
}

func TestAFilterThatMatchesNothingIsAProblem(t *testing.T) {
	for flags, want := range map[string]struct {
		ready bool
		text  string
	}{
		"--domain-filter=exmaple.com --domain-filter=other.org":        {true, `"exmaple.com", which matches no managed zone; the nearest is example.com`},
		"--domain-filter=exmaple.com":                                  {false, "the nearest is example.com"},
		"--domain-filter=dev.example.com":                              {false, "set --aws-zone-match-parent"},
		"--domain-filter=.example.com":                                 {false, "remove its leading dot"},
		"--domain-filter=example.com --aws-zone-type=private":          {false, "is left out by --aws-zone-type"},
		"--zone-id-filter=ZOTHRE --zone-id-filter=ZOTHER":              {true, "the nearest is other.org, ZOTHER"},
		"--aws-zone-tags=team=dns":                                     {false, "is left out by --aws-zone-tags"},
		"--aws-zone-role=othre.org=arn:aws:iam::222222222222:role/dns": {true, `--aws-zone-role has "othre.org"`},
		"--domain-filter=dev.example.com --aws-zone-match-parent":      {true, ""},
		"--domain-filter=Example.COM. --domain-filter=.org":            {true, ""},
		"--domain-filter=example.com --domain-filter=.example.com":     {true, ""},
		"--zone-id-filter=/hostedzone/zother":                          {true, ""},
	} {
		t.Run(flags, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				w.AddZone("other.org", sim.ID("ZOTHER"))
				b := w.sidecar("b", strings.Fields(flags)...)
				b.sync()
				b.shows(want.text == "", want.text)
				require.Equal(t, want.ready, b.Provider.Ready() == nil)
				require.Equal(t, want.text != "", b.metric("problems", "zone_missing") == 1)
			})
		})
	}
}

func TestAZoneThatHasGoneIsAProblem(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddZone("other.org")
		wanted := append(many("app", 100, ip1), ep("x.other.org", "A", ip1))
		b := w.sidecar("b", w.journal())
		b.settle(wanted...)
		w.RemoveZone(w.zone)
		b.keepSyncing(2, wanted...)
		b.shows(false, "the zone example.com has gone, with 100 records of ours")

		b.restart()
		b.sync(wanted...)
		b.shows(false, "the zone "+w.zone+" has gone, with 100 records of ours")

		w.zone = w.AddZone("example.com")
		b.keepSyncing(3, wanted...)
		require.Len(t, w.contents(w.zone), 200)
		b.shows(true)
	})
}

func TestAPublicZoneIsMissedBesideItsPrivateNamesake(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddZone("example.com", sim.Private())
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1))
		w.RemoveZone(w.zone)
		b.keepSyncing(2, ep("app", "A", ip1))
		b.shows(false, "has gone, with 1 record of ours")
		b.keepSyncing(2)
		b.shows(true)
	})
}

func TestAStampedHoldShowsBeforeTheFirstSync(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		wanted := many("app", 100, ip1)
		b := w.sidecar("b")
		b.settle(wanted...)
		b.sync(wanted[:40]...)
		b.restart()
		w.Reset()
		b.Start()
		time.Sleep(10 * time.Second)
		synctest.Wait()
		require.EqualValues(t, 60, b.metric("held_deletes"))
		b.shows(false, "app00040.example.com A and 59 more", "webhook approve-deletes --hold=h")
		w.wrote()
	})
}

func TestALostNameSaysWhenAndToWhom(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		k := readable()
		w.seed("never", 1, "green")
		wanted := append(many("never", 1, ip1), checked("app", ""))
		b := w.sidecarWith(k, "b", w.journal())
		b.sync(wanted...)
		w.sidecar("green", "--take-over-from=b", "--policy=upsert-only").sync(ep("app", "A", ip2))
		b.rescan()
		b.sync(wanted...)
		lost := "it was ours until " + display.TimeText(time.Now()) + ", when we found that green had taken it"
		for range 2 {
			b.keepSyncing(3, wanted...)
			b.reports("lost", lost)
			b.reports("foreign", "it is owned by green")
			require.Len(t, b.problems(), 2)
			require.EqualValues(t, 1, b.metric("problems", "lost"))
			b.restart()
		}
		require.Contains(t, k.events, "ingress/shop/app Route53Lost")
		history, err := b.Journal.Read(t.Context())
		require.NoError(t, err)
		require.Len(t, history.Entries, 2)
		require.Equal(t, status.LostAction, history.Entries[1].Action)

		b.keepSyncing(2)
		b.shows(true)
	})
}

func TestANameThatWeGaveUpIsNotLost(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", w.journal())
		b.settle(ep("app", "A", ip1))
		b.settle()
		w.sidecar("green").settle(ep("app", "A", ip2))
		for range 2 {
			b.rescan()
			b.keepSyncing(2, ep("app", "A", ip1))
			b.reports("foreign", "webhook transfer --from=green app.example.com")
			b.restart()
		}
	})
}

func TestManyDeletesAreANoticeWithTheirUndo(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		wanted := many("app", 100, ip1)
		b := w.sidecar("b", w.journal())
		b.settle(wanted...)
		b.settle(wanted[9:]...)
		require.Empty(t, b.problems())
		b.settle(wanted[15:]...)
		b.shows(true, "15 names were deleted in the last hour", "webhook undo --since=")
		b.restart()
		b.settle(wanted[12:]...)
		b.shows(true, "12 names were deleted")
		require.EqualValues(t, 12, b.metric("recently_deleted_names"))
		b.keepSyncing(60, wanted[12:]...)
		require.Empty(t, b.problems())
	})
}

func TestASilentControllerIsAProblem(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--interval=1m")
		b.Start()
		time.Sleep(time.Minute)
		b.shows(true, "the controller has not synced yet")
		b.keepSyncing(5, ep("app", "A", ip1))
		b.shows(true, "No problems.")
		time.Sleep(4 * time.Minute)
		require.EqualValues(t, 1, b.metric("problems", "no_sync"))
		b.shows(false, "read the log of the container external-dns")
		b.sync(ep("app", "A", ip1))
		b.shows(true)

		b.restart("--interval=1h")
		b.Start()
		time.Sleep(2 * time.Hour)
		b.shows(true)
	})
}

func TestARecordThatNoResolverSeesIsAProblem(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.put(set("sub", "NS", "ns.sub.example.com"))
		b := w.sidecar("b")
		b.settle(ep("ns.sub", "A", ip1))
		b.shows(true)
		b.settle(ep("ns.sub", "A", ip1), ep("app.sub", "A", ip1))
		b.shows(false, "delegates sub.example.com")
	})
}

func TestAZoneIDOfNoZoneIsInvalid(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		b := w.sidecar("b", "--aws-zone-type=public")
		b.keepSyncing(2, ep("app", "A", ip1, "aws/hosted-zone-id="+private))
		b.shows(true, "is left out by --aws-zone-type")
		b.keepSyncing(2, ep("app", "A", ip1, "aws/hosted-zone-id=ZTYPO"))
		b.shows(false, "such as "+w.zone)
		require.Len(t, b.problems(), 1)
	})
}

func TestAnothersRecordInAnotherZoneHasTakenNothing(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		wanted, b := ep("app", "A", ip1, inZone(w.zone)), w.sidecar("b")
		b.settle(wanted)
		w.Put(private, set("app", "A", ip2), claim("a-app", "c"))
		w.Remove(w.zone, set("app", "A", ip1))
		b.rescan()
		b.sync(wanted)
		b.reports("blocked", "in zone "+private)
		require.Zero(t, b.metric("problems", "lost"))
	})
}
