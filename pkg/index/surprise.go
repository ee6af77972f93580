package index

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
)

// Surprise notices a foreign holder at a name who was not there at the first look.
type Surprise struct {
	looked, happened bool
	known            []string
}

// Happened reports whether a look has found such a holder.
func (s Surprise) Happened() bool { return s.happened }

// Look notes the foreign holders at the name.
func (s *Surprise) Look(rules *ownership.Rules, v ownership.View, name string) {
	for _, set := range rules.Records(v, name) {
		if st := rules.Judge(v, set); st.State.IsForeign() && !slices.Contains(s.known, st.Holders()) {
			s.known, s.happened = append(s.known, st.Holders()), s.looked
		}
	}
	s.looked = true
}
