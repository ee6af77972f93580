package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// stressRow is a row of the table that can also run alone, as a subtest of TestSoakStress.
type stressRow struct {
	// A row without a target is only reported.
	name, work, target string
	// long marks a row that takes more than a few seconds of real time.
	long    bool
	measure func(*testing.T) measured
}

type measured struct {
	inTree, sidecar, ratio string
	met                    bool
}

func (r stressRow) cells(m measured) []string {
	if r.target == "" {
		return []string{r.work, m.inTree, m.sidecar, m.ratio, "none", "-"}
	}
	return []string{r.work, m.inTree, m.sidecar, m.ratio, r.target, verdict(m.met)}
}

func TestSoakStress(t *testing.T) {
	t.Parallel()
	for _, row := range stressRows() {
		t.Run(row.name, func(t *testing.T) {
			if row.long && !*long {
				t.Skip("make bench runs this, and so does -long")
			}
			m := row.measure(t)
			t.Log(strings.Join(row.cells(m), " | "))
			require.True(t, m.met || row.target == "", "the target is missed")
		})
	}
}

func stressRows() []stressRow {
	rows := append(sharingRows(), fleetRows()...)
	for _, r := range refusals {
		rows = append(rows,
			behindRow("behind/"+r.name, "One healthy change behind 2,000 that have stood refused: "+r.text, r, 3),
			behindRow("together/"+r.name, "The same, wanted in the sync in which they appear", r, 0),
			standingRow(r))
	}
	return append(rows, takeOverRow(), releaseRow(), stampsRow())
}

func behindRow(name, work string, r refusal, stood int) stressRow {
	return stressRow{name: name, work: work, target: "sync 1, and 1x", measure: func(t *testing.T) measured {
		l := both(func(s side) landing { return behindRefused(t, s, r, stood) })
		return measured{l.inTree.String(), l.sidecar.String(), l.sidecar.ratio(l.inTree), l.sidecar.by(1) && (!l.inTree.landed || l.sidecar.after <= l.inTree.after)}
	}}
}

func standingRow(r refusal) stressRow {
	return stressRow{name: "hour/" + r.name, work: "The 2,000, standing for an hour", target: atMost(standingTarget), long: true, measure: func(t *testing.T) measured {
		n := both(func(s side) int { return standingRefused(t, s, r) })
		return measured{requests(n.inTree), requests(n.sidecar), ratio(n.sidecar, n.inTree), within(n.sidecar, n.inTree, standingTarget)}
	}}
}

func takeOverRow() stressRow {
	// A name costs four changes: its record and its claim are each deleted and
	// created, or upserted at twice the price. The limit is 100 a second after a burst of 1,500.
	const limit = (4*takenNames - 1_500) * time.Second / 100
	return stressRow{
		name: "take-over", work: "Take-over of 5,000 names in 40,000 sets, a sync every 10 s", long: true,
		target: fmt.Sprintf("%s the limit's %s; a new name by sync 2", atMost(takeOverTarget), duration(limit)),
		measure: func(t *testing.T) measured {
			r := both(func(s side) takeOverResult { return takeOver(t, s, 3*limit) })
			ours := r.sidecar
			return measured{r.inTree.String(), ours.String(), ours.all.ratio(r.inTree.all),
				ours.all.landed && within(ours.all.after, limit, takeOverTarget) && ours.unrelated.by(2)}
		},
	}
}

func releaseRow() stressRow {
	return stressRow{name: "release", work: "The last of 2,000 wanted names that another holds is released", target: "by sync 5", measure: func(t *testing.T) measured {
		l := both(func(s side) landing { return lastReleased(t, s) })
		return measured{l.inTree.String(), l.sidecar.String(), l.sidecar.ratio(l.inTree), l.sidecar.by(5)}
	}}
}

func stampsRow() stressRow {
	return stressRow{name: "stamps", work: "One update while 3,000 stamps are being cleared", target: "sync 1", measure: func(t *testing.T) measured {
		l := simulate(t, limited, func(w *world) landing {
			w.Latency(latency)
			hosts := newHosts(owner, 0, 3_000)
			w.Put(w.zone, setsOf(owner, hosts)...)
			c := w.start(withSidecar, owner, nil)
			c.every = 10 * time.Second
			for range 12 {
				c.tick()
			}
			require.NotEmpty(w.t, w.Commits())
			last := slices.MaxFunc(hosts, func(a, b host) int { return strings.Compare(a.name, b.name) })
			i := slices.Index(hosts, last)
			hosts[i].target = "203.0.113.1"
			c.want(hosts)
			return c.await(w.watch(hosts[i]), time.Hour)
		})
		return measured{"-", l.String(), "-", l.by(1)}
	}}
}

func (l landing) by(sync int) bool { return l.landed && l.sync <= sync }

func (l landing) String() string {
	if !l.landed {
		return fmt.Sprintf("%s missing after %s", number(l.missing), duration(l.after))
	}
	return fmt.Sprintf("%s, in sync %d", duration(l.after), l.sync)
}

func (l landing) ratio(theirs landing) string {
	if !l.landed || !theirs.landed {
		return "-"
	}
	return ratio(l.after, theirs.after)
}

func (r takeOverResult) String() string {
	return fmt.Sprintf("%s; a new name: %s", r.all, r.unrelated)
}
