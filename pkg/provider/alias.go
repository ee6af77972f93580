package provider

import (
	_ "embed" // the table of alias zones
	"maps"
	"strings"
	"sync"
)

//go:embed alias_zones.txt
var aliasZoneFile string

var builtInAliasZones = sync.OnceValue(func() aliasZones {
	zones := aliasZones{}
	for line := range strings.Lines(aliasZoneFile) {
		if fields := strings.Fields(line); len(fields) == 2 && line[0] != '#' {
			zones[fields[0]] = fields[1]
		}
	}
	return zones
})

// aliasZones maps the suffix of an alias target to its hosted zone id.
type aliasZones map[string]string

func newAliasZones(extra map[string]string) aliasZones {
	if len(extra) == 0 {
		return builtInAliasZones()
	}
	zones := maps.Clone(builtInAliasZones())
	maps.Copy(zones, extra)
	return zones
}

// of returns the id for the longest suffix of the target that has one, or "".
func (a aliasZones) of(target string) string {
	for more := true; more; _, target, more = strings.Cut(target, ".") {
		if id, ok := a[target]; ok {
			return id
		}
	}
	return ""
}

func looksLikeLoadBalancer(target string) bool {
	return strings.Contains(target, ".elb.") && strings.Contains(target, ".amazonaws.")
}

const aliasZoneFix = "name its hosted zone with --aws-alias-zone=SUFFIX=ID or the annotation aws-target-hosted-zone"
