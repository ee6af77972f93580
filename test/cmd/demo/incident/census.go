package incident

import (
	"regexp"
	"strings"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

var ownerLabel = regexp.MustCompile(`external-dns/owner=([^,"]*)`)

// Standing is what a zone says about one name.
type Standing struct {
	// Target is "" if the name does not resolve.
	Target string
	// Owners has an entry for each claim.
	Owners []string
}

// Look reads a name's CNAME and claim from the zone, with none of the sidecar's code.
func Look(zone *sim.Snapshot, name string) Standing {
	var s Standing
	if set, ok := zone.Get(name, "CNAME", ""); ok {
		s.Target = strings.TrimSuffix(sim.Values(set)[0], ".")
	}
	claim, _ := zone.Get(Prefix+"cname-"+name, "TXT", "")
	for _, match := range ownerLabel.FindAllStringSubmatch(strings.Join(sim.Values(claim), " "), -1) {
		s.Owners = append(s.Owners, match[1])
	}
	return s
}

// Census counts over the 14 names.
type Census struct {
	Resolving int
	// Owned counts, by owner, the names that resolve and have exactly one owner.
	Owned map[string]int
}

// Count takes the census of a zone.
func Count(zone *sim.Snapshot) Census {
	c := Census{Owned: map[string]int{}}
	for _, name := range Names() {
		s := Look(zone, name)
		if s.Target == "" {
			continue
		}
		if c.Resolving++; len(s.Owners) == 1 {
			c.Owned[s.Owners[0]]++
		}
	}
	return c
}
