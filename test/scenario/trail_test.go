package scenario_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const web = "resource=ingress/shop/web"

func TestAChangedLineHasBothValuesTheObjectAndTheChange(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--cluster-id=one")
		b.settle(ep("app", "A", ip1, web))
		b.settle(ep("app", "A", ip2, web))
		b.settle(ep("app", "A", ip2, web, protect))
		b.settle(ep("app", "A", ip2, web))
		dry := w.sidecar("b", "--cluster-id=one", "--dry-run")
		dry.sync()
		b.settle()
		for line, n := range map[string]int{
			`old=none new="192.0.2.1 ttl=300" object=ingress/shop/web change=C`:                           1,
			`old="192.0.2.1 ttl=300" new="192.0.2.2 ttl=300" object=ingress/shop/web change=C`:            1,
			`old="192.0.2.2 ttl=300" new="192.0.2.2 ttl=300" object=ingress/shop/web only=claim change=C`: 2,
			`old="192.0.2.2 ttl=300" new=none object=ingress/shop/web change=C`:                           1,
		} {
			require.Equal(t, n, b.logged(line), "%s in\n%s", line, b.log.String())
		}
		require.Equal(t, 1, dry.logged(`old="192.0.2.2 ttl=300" new=none object=ingress/shop/web change=none`))
		require.Equal(t, "external-dns-route53-webhook by=sidecar owner=b cluster=one reason=create 1", w.Commits()[0].Comment)

		b.settle(ep("lb", "CNAME", elb))
		b.settle(ep("lb", "CNAME", elb, "webhook/aws-evaluate-target-health=false"))
		require.Equal(t, 2, b.logged(`evaluate-target-health=true" new="alias `+elb+` target-zone=`+elbZone+` evaluate-target-health=false"`))
	})
}

func TestTheLongestIDsFitInAComment(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.sidecar(strings.Repeat("o", 100), "--cluster-id="+strings.Repeat("c", 50)).settle(ep("app", "A", ip1))
		require.Contains(t, w.Commits()[0].Comment, "reason=create 1")
	})
}

func journalAt(t *testing.T, path string) (lines []string) {
	time.Sleep(time.Second)
	history, err := journal.Read(t.Context(), journal.File(path))
	require.NoError(t, err)
	for _, e := range history.Entries {
		line := e.Action
		if e.Old != nil {
			line += " from " + e.Old.Values[0] + " of " + e.OldClaim.Owner
		}
		if e.New != nil {
			line += " to " + e.New.Values[0]
		}
		if e.Unknown {
			line += ", unknown"
		} else if e.ChangeID == "" {
			line += ", with no id"
		}
		require.Equal(t, []string{"ingress/shop/web", "sidecar"}, []string{e.Object, e.By})
		lines = append(lines, line)
	}
	return lines
}

func TestTheJournalHasWhatLandedAndWhatMayHave(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		path := filepath.Join(t.TempDir(), "journal")
		b := w.sidecar("b", "--journal=file:"+path)
		b.settle(ep("app", "A", ip1, web))

		w.put(set("app", "A", ip3)) // so the first batch is rejected
		b.settle(ep("app", "A", ip2, web))

		w.LoseReplies(1)
		b.settle(ep("app", "A", ip1, web))

		var asItLands []string
		w.Inject(sim.Match{Op: sim.OpChange, Times: 1}, sim.Fault{After: func() { asItLands = journalAt(t, path) }})
		b.settle(ep("app", "A", ip2, web))
		require.Equal(t, "update from "+ip1+" of b to "+ip2+", unknown", asItLands[len(asItLands)-1], "a kill now would lose no old value")

		w.HoldWrites(1)
		_, _ = b.try()
		b.restart()
		require.Equal(t, []string{
			"create to " + ip1, "update from " + ip3 + " of b to " + ip2, "update from " + ip2 + " of b to " + ip1 + ", with no id",
			"update from " + ip1 + " of b to " + ip2, "delete from " + ip2 + " of b, unknown",
		}, journalAt(t, path))
	})
}

func TestDNSGoesOnWithoutItsJournal(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		path := filepath.Join(t.TempDir(), "journal")
		require.NoError(t, os.Mkdir(path, 0o700))
		b := w.sidecar("b", "--journal=file:"+path)
		b.settle(ep("app", "A", ip1, web))
		require.Equal(t, 1, w.count("app"))
		b.reports("journal", path)

		require.NoError(t, os.Remove(path))
		time.Sleep(time.Minute)
		require.Empty(t, b.problems())
		require.Equal(t, []string{"create to " + ip1}, journalAt(t, path))
	})
}
