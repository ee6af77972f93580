package simulation

// This file gives the clusters of a schedule different namings. Each sidecar is told of the others.

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
)

func generateNamings(seed uint64) schedule {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 13)), schedule: generate(seed)}
	pool := []naming{{}, {}, {prefix: "blue."}, {prefix: "green-"}, {prefix: "own-%{record_type}."}, {suffix: "-own"}}
	var drawn []naming
	for count := pick(g, 2, 2, 3); len(drawn) < count; {
		n := pick(g, pool...)
		if n.wildcard = "star"; !slices.Contains(drawn, n) {
			drawn = append(drawn, n)
		}
	}
	g.naming, g.others = drawn[0], drawn[1:]
	for i := range g.clusters {
		g.clusters[i].dialect = i
	}
	for i, l := range g.legacy {
		if g.legacy[i].dialect = slices.IndexFunc(g.clusters, func(c spec) bool { return c.owner == l.owner }); g.legacy[i].dialect < 0 || g.chance(0.2) {
			g.legacy[i].dialect = g.IntN(len(drawn))
		}
	}
	for i, s := range g.steps {
		if s.do == doCrash && !g.clusters[slices.IndexFunc(g.clusters, func(c spec) bool { return c.name == s.cluster })].inTree {
			g.steps[i].do = doRename
		}
	}
	return g.schedule
}

func (s *schedule) namings() []naming { return append([]naming{s.naming}, s.others...) }

func (s *schedule) namingOf(c spec) naming { return s.namings()[c.dialect%(1+len(s.others))] }

// setNaming sets the naming flags of a sidecar, or of a command in its pod.
func (s *schedule) setNaming(flags *config.Naming, c spec) {
	own := s.namingOf(c)
	flags.TXTPrefix, flags.TXTSuffix, flags.TXTWildcardReplacement = own.prefix, own.suffix, own.wildcard
	for _, n := range s.namings() {
		switch {
		case n == own:
		case n.suffix != "":
			flags.AlsoTXTSuffix = append(flags.AlsoTXTSuffix, n.suffix)
		default:
			flags.AlsoTXTPrefix = append(flags.AlsoTXTPrefix, cmp.Or(n.prefix, `""`))
		}
	}
}

// The only claim of an alias at the apex moves to a fallback name, which covers any A, just as a person replaces the alias.
func TestAnAliasClaimThatMovesToAWiderNameIsTentative(t *testing.T) {
	require.Empty(t, run(t, generateNamings(41002079)).violations)
}
