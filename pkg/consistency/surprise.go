package consistency

import "slices"

// Surprise notices a foreign owner at a name who was not there at the first
// look. The zone may then have changed elsewhere too.
type Surprise struct {
	Happened bool
	looked   bool
	known    []string
}

// Look takes in the foreign owners at the name.
func (s *Surprise) Look(owners []string) {
	for _, owner := range owners {
		if !slices.Contains(s.known, owner) {
			s.known = append(s.known, owner)
			s.Happened = s.looked
		}
	}
	s.looked = true
}
