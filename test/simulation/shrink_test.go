package simulation

import (
	"reflect"
	"slices"
	"testing"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// shrink makes a failing schedule simpler for as long as it still shows the offence.
func shrink(t *testing.T, s schedule, o offence) schedule {
	for progress := true; progress; {
		progress = false
		for i := 0; i < len(simplifications(s)); i++ {
			smaller := s.clone()
			if simplifications(s)[i](&smaller); reflect.DeepEqual(smaller, s) {
				continue
			}
			if slices.Contains(run(t, smaller).offences(), o) {
				s, progress = smaller, true
			}
		}
	}
	return s
}

func (s schedule) clone() schedule {
	s.zones, s.clusters, s.legacy, s.steps = slices.Clone(s.zones), slices.Clone(s.clusters), slices.Clone(s.legacy), slices.Clone(s.steps)
	return s
}

// simplifications lists the edits to try, the boldest first.
func simplifications(s schedule) []func(*schedule) {
	edits := []func(*schedule){
		func(s *schedule) { s.rates = [faultKinds]float64{} },
		func(s *schedule) { s.readings, s.maxErrors = sim.Readings{}, 0 },
		func(s *schedule) { s.naming, s.others = naming{}, nil },
		func(s *schedule) { s.lastApproval = "" },
	}
	add := func(edit ...func(*schedule)) { edits = append(edits, edit...) }
	without := func(drop func(step) bool) func(*schedule) {
		return func(s *schedule) { s.steps = slices.DeleteFunc(s.steps, drop) }
	}
	for i, zone := range s.zones {
		add(func(s *schedule) {
			s.zones = slices.Delete(s.zones, i, i+1)
			without(func(st step) bool { return st.zone == zone || st.wish.onlyZone == zone })(s)
		})
	}
	for i, c := range s.clusters {
		add(func(s *schedule) {
			s.clusters = slices.Delete(s.clusters, i, i+1)
			without(func(st step) bool { return st.cluster == c.name })(s)
		})
	}
	for i := range s.legacy {
		add(func(s *schedule) { s.legacy[i].leftover = "" }, func(s *schedule) { s.legacy = slices.Delete(s.legacy, i, i+1) })
	}
	for kind := range s.rates {
		add(func(s *schedule) { s.rates[kind] = 0 })
	}
	for i, st := range slices.Backward(s.steps) {
		if st.wish.name != "" {
			add(without(func(other step) bool { return other.wish.name == st.wish.name }))
		}
		add(func(s *schedule) { s.steps = s.steps[:i] }, func(s *schedule) { s.steps = slices.Delete(s.steps, i, i+1) })
	}
	for i := range s.clusters {
		for _, edit := range []func(*spec){
			func(c *spec) { c.modern = false }, func(c *spec) { c.weighted = false }, func(c *spec) { c.neverCache, c.ticking = false, false },
			func(c *spec) { c.grace = 0 }, func(c *spec) { c.adopt = "" }, func(c *spec) { c.takeFrom = "" },
			func(c *spec) { c.guard.window = 0 }, func(c *spec) { c.guard.byZone = false }, func(c *spec) { c.guard.byNamespace = false },
			func(c *spec) { c.journal = false },
			func(c *spec) {
				c.kubernetes = c.kubernetes && c.id == "" && s.clusters[0].owner == s.clusters[min(1, len(s.clusters)-1)].owner && len(s.clusters) > 1
			},
		} {
			add(func(s *schedule) { edit(&s.clusters[i]) })
		}
	}
	return edits
}
