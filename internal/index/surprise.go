package index

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

// Surprise notices a foreign owner at a name who was not there at the first look.
type Surprise struct {
	looked, happened bool
	known            []string
}

// Happened reports whether a look has found such an owner.
func (s Surprise) Happened() bool { return s.happened }

// Look notes the foreign owners at the name.
func (s *Surprise) Look(rules *plan.Rules, v plan.View, name string) {
	for _, set := range rules.Records(v, name) {
		if st := rules.Judge(v, set); st.State.IsForeign() && !slices.Contains(s.known, st.Owners()) {
			s.known, s.happened = append(s.known, st.Owners()), s.looked
		}
	}
	s.looked = true
}
