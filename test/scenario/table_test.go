package scenario_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/plan"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// Each row of the table in docs/design/rules.md: we are b, and the controller asks to create app A 192.0.2.2.
func TestWhatACreateBecomes(t *testing.T) {
	const swap = "DELETE a-app claim(%s); CREATE a-app claim(b); "
	const take = "DELETE a-app claim(%s); DELETE app A 192.0.2.1; CREATE a-app claim(b); CREATE app A 192.0.2.2"
	future := "released=2100-01-01T00:00:00Z"
	rows := []struct {
		name    string
		zone    []sim.RecordSet
		flags   []string
		batch   string
		refusal [2]string
	}{
		{name: "absent, no claim", batch: "CREATE a-app claim(b); CREATE app A 192.0.2.2"},
		{name: "absent, another's orphan", zone: []sim.RecordSet{claim("a-app", "gone")},
			batch: fmt.Sprintf(swap, "gone") + "CREATE app A 192.0.2.2"},
		{name: "absent, our orphan", zone: []sim.RecordSet{claim("a-app", "b")},
			batch: fmt.Sprintf(swap, "b") + "CREATE app A 192.0.2.2"},
		{name: "absent, foreign untyped claim covers an MX", zone: []sim.RecordSet{claim("app", "a"), set("app", "MX", "10 mail.example.com")},
			refusal: [2]string{"foreign", "owned by a, and covers app.example.com MX"}},
		{name: "absent, foreign claim covers the record a-app", zone: []sim.RecordSet{claim("a-app", "a"), set("a-app", "A", ip1)},
			refusal: [2]string{"foreign", "owned by a, and covers a-app.example.com A"}},
		{name: "present, ours", zone: []sim.RecordSet{claim("a-app", "b"), set("app", "A", ip1)},
			batch: fmt.Sprintf(swap, "b") + "UPSERT app A 192.0.2.2"},
		{name: "present, ours and as asked", zone: []sim.RecordSet{claim("a-app", "b"), set("app", "A", ip2)}},
		{name: "present, released", zone: []sim.RecordSet{claim("a-app", "a", future), set("app", "A", ip1)},
			batch: fmt.Sprintf(take, "a,released")},
		{name: "present, release has ended", zone: []sim.RecordSet{claim("a-app", "a", "released=1999-01-01T00:00:00Z"), set("app", "A", ip1)},
			refusal: [2]string{"foreign", "owned by a"}},
		{name: "present, named by a take-over", zone: []sim.RecordSet{claim("a-app", "a"), set("app", "A", ip1)}, flags: []string{"--take-over-from=a"},
			batch: fmt.Sprintf(take, "a")},
		{name: "present, foreign", zone: []sim.RecordSet{claim("a-app", "a"), set("app", "A", ip1)}, flags: []string{"--adopt=always", "--take-over-from=c"},
			refusal: [2]string{"foreign", "owned by a"}},
		{name: "present, unowned, never", zone: []sim.RecordSet{set("app", "A", ip2)},
			refusal: [2]string{"unowned", "--adopt"}},
		{name: "present, unowned, matching", zone: []sim.RecordSet{set("app", "A", ip2)}, flags: []string{"--adopt=matching"},
			batch: "DELETE app A 192.0.2.2; CREATE a-app claim(b); CREATE app A 192.0.2.2"},
		{name: "present, unowned, not matching", zone: []sim.RecordSet{set("app", "A", ip1)}, flags: []string{"--adopt=matching"},
			refusal: [2]string{"unowned", "differs"}},
		{name: "present, unowned, always", zone: []sim.RecordSet{set("app", "A", ip1)}, flags: []string{"--adopt=always"},
			batch: "DELETE app A 192.0.2.1; CREATE a-app claim(b); CREATE app A 192.0.2.2"},
		{name: "present, ours, create-only", zone: []sim.RecordSet{claim("a-app", "b"), set("app", "A", ip1)}, flags: []string{"--policy=create-only"}},
		{name: "present, unowned, always, create-only", zone: []sim.RecordSet{set("app", "A", ip1)}, flags: []string{"--adopt=always", "--policy=create-only"},
			refusal: [2]string{"unowned", "differs"}},
		{name: "an orphan of another identifier is in the way", zone: []sim.RecordSet{sim.Weighted(claim("a-app", "gone"), "x", 1)},
			batch: "DELETE a-app claim(gone) id=x weight=1; CREATE a-app claim(b); CREATE app A 192.0.2.2"},
		{name: "a takeable CNAME is in the way", zone: []sim.RecordSet{claim("cname-app", "a"), set("app", "CNAME", "x.org")}, flags: []string{"--take-over-from=a"},
			batch: "DELETE app CNAME x.org; DELETE cname-app claim(a); CREATE a-app claim(b); CREATE app A 192.0.2.2"},
		{name: "a foreign CNAME is in the way", zone: []sim.RecordSet{claim("cname-app", "a"), set("app", "CNAME", "x.org")},
			refusal: [2]string{"blocked", "owned by a"}},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.put(row.zone...)
				b := w.sidecar("b", row.flags...)
				err := b.create(ep("app", "A", ip2))
				if row.refusal[0] != "" {
					requireStatus(t, http.StatusInternalServerError, err)
					b.reports(row.refusal[0], row.refusal[1])
					require.EqualValues(t, 1, b.metric("refusals_total", row.refusal[0]))
				} else {
					require.NoError(t, err)
				}
				if row.batch == "" {
					w.wrote()
					return
				}
				w.wrote(row.batch)
				rewritten := strings.Contains(row.batch, "UPSERT") || strings.Contains(row.batch, "DELETE app A "+ip1)
				require.Equal(t, rewritten, b.metric("rewrites_total") == 1, "only a create that changes its record is a rewrite")
				b.settle(ep("app", "A", ip2))
				w.wrote()
			})
		})
	}
}

func TestHealsAClaimThatVanished(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1), ep("edited", "A", ip1))
		w.Remove(w.zone, claim("a-app", "b"), claim("a-edited", "b"))
		w.put(set("edited", "A", ip3))
		b.rescan()
		w.Reset()
		b.settle(ep("app", "A", ip2), ep("edited", "A", ip1))
		w.wrote("DELETE app A 192.0.2.1; CREATE a-app claim(b); CREATE app A 192.0.2.2")
		b.reports("unowned", "nobody owns it")
		w.holds("app A 192.0.2.2", "a-app claim(b)", "edited A 192.0.2.3")
	})
}

func TestUnderAClaimWithNoDigestOnlyWhatIsAsWantedIsHealed(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.seed("app", 2, "b")
		b := w.sidecar("b")
		b.settle(many("app", 2, ip1)...)
		w.Remove(w.zone, claim("a-app00000", "b"), claim("a-app00001", "b"))
		b.rescan()
		_, _ = b.try(ep("app00000", "A", ip1), ep("app00001", "A", ip2))
		b.reports("unowned", "differs")
		w.holds("app00000 A 192.0.2.1", "a-app00000 claim(b)", "app00001 A 192.0.2.1")
	})
}

func TestAdoptingAnAliasFindsAClaimThatNoReadShows(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(alias("app", "A", elb))
		w.Freeze(w.zone)
		w.put(claim("a-app", "a"))
		w.sidecar("b", "--adopt=always").refused("rejected", "already exists", ep("app", "CNAME", elb2, "alias=A"))
		w.holds("app A alias "+elb, "a-app claim(a)")
	})
}

func TestAdoptsWhatStandsInTheWayBeforeReplacingIt(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(set("app", "CNAME", "x.org"), alias("lb", "A", elb))
		w.sidecar("b", "--adopt=always").settle(ep("app", "A", ip1), ep("lb", "CNAME", elb2, "alias=A"))
		w.holds("app A 192.0.2.1", "a-app claim(b)", "lb A alias "+elb2, "a-lb claim(b)", "cname-lb claim(b)")
	})
}

func TestBuildsTheClaimThatTheControllerLeftOut(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		require.NoError(t, b.hook.ApplyChanges(t.Context(), &plan.Changes{Create: many("app", 1, ip1)}))
		w.wrote("CREATE a-app00000 claim(b); CREATE app00000 A 192.0.2.1")
	})
}

func TestClaimReassignedBetweenReadAndWrite(t *testing.T) {
	for name, wanted := range map[string]int{"update": 1, "delete": 0} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.seed("app", 1, "b")
				b := w.sidecar("b")
				w.RivalWrite("a", w.zone, sim.Upsert(claim("a-app00000", "a")))
				if wanted > 0 {
					b.refused("foreign", "owned by a", many("app", wanted, ip2)...)
				} else {
					b.settle()
					require.Equal(t, 1, b.logged("it has passed to a"))
				}
				w.holds("app00000 A 192.0.2.1", "a-app00000 claim(a)")
				require.EqualValues(t, 1, b.metric("scans_total", "foreign"), "a surprise rescans the zone")
			})
		})
	}
}

func TestAFalseOrphanIsNotTaken(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(claim("a-app", "a"))
		w.Freeze(w.zone)
		w.put(set("app", "A", ip1))
		w.sidecar("b").refused("rejected", "already exists", ep("app", "A", ip2))
		w.holds("app A 192.0.2.1", "a-app claim(a)")
	})
}

func TestReplyLostAfterCommit(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.LoseReplies(1)
		w.sidecar("b").settle(ep("app", "A", ip1))
		require.Equal(t, 1, w.Requests("", sim.OpChange))
		w.holds("app A 192.0.2.1", "a-app claim(b)")
	})
}

func TestALateBatchNeverMatchesAgain(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1))
		w.HoldWrites(1)
		b.refused("write_failed", "no answer", ep("app", "A", ip2))
		b.settle(ep("app", "A", ip3))
		w.LandLateWrites()
		w.holds("app A 192.0.2.3", "a-app claim(b)")
	})
}

func TestALateCreateIsNoticed(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		b := w.sidecar("b")
		w.HoldWrites(1)
		b.refused("write_failed", "no answer", ep("app", "A", ip1))
		w.LandLateWrites()
		b.settle()
		w.holds()
	})
}

func TestDeletingWhatIsAlreadyGone(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1), ep("lb", "CNAME", elb))
		w.RivalWrite("person", w.zone, sim.Delete(set("app", "A", ip1)), sim.Delete(alias("lb", "A", elb+".")))
		b.settle()
		w.holds()
	})
}

func TestAClaimStaysIfOnlyAReadSaysThatItsRecordIsGone(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.put(claim("a-app00000", "b"))
		w.Freeze(w.zone)
		w.put(set("app00000", "A", ip1))
		err := w.sidecar("b").hook.ApplyChanges(t.Context(), &plan.Changes{Delete: many("app", 1, ip1)})
		requireStatus(t, http.StatusInternalServerError, err)
		w.holds("app00000 A 192.0.2.1", "a-app00000 claim(b)")
	})
}
