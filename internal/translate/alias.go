package translate

import (
	_ "embed" // the table of alias zones
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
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

// chooseAlias settles whether a CNAME endpoint is written as it is, as one alias, or as a pair of them.
func (t *Translator) chooseAlias(d *Draft) {
	ep, s := d.endpoint, d.settings
	choice := strings.ToUpper(s[propAlias])
	isAlias, err := parseBool(choice)
	if choice != record.A && choice != record.AAAA && err != nil {
		if choice != "" {
			s[propRefused] = badSetting(s.aliasProperty(), s[propAlias], "true, false, A or AAAA").Error()
		}
		if len(ep.Targets) > 0 && !t.opts.PreferCNAME {
			target, _ := aliasTarget(ep)
			isAlias = t.aliases.of(target) != ""
			if !isAlias && looksLikeLoadBalancer(target) {
				d.report(d.key, plan.CauseNotice,
					"the hosted zone of %s is not known, so it gets a CNAME and not an alias; "+
						"name the zone with --aws-alias-zone=SUFFIX=ID, or set --aws-prefer-cname", target)
			}
		}
	}
	s[propAlias] = "true"
	switch {
	case choice == record.A || choice == record.AAAA:
		d.key.Type = choice
	case isAlias:
		d.key.Type, d.pair = record.A, true
	default:
		s[propAlias] = "false"
	}
}

// checkAliasTargets gives addresses a plain record, since an alias points at a name.
func (d *Draft) checkAliasTargets() {
	choice, targets := d.settings[propAlias], d.endpoint.Targets
	isAlias, _ := parseBool(choice)
	isName := func(target string) bool {
		_, err := netip.ParseAddr(strings.TrimSpace(target))
		return err != nil
	}
	switch {
	case !isAlias && !strings.EqualFold(choice, d.key.Type) || !d.key.IsAddress() || len(targets) == 0:
	case d.endpoint.RecordType != record.CNAME && !slices.ContainsFunc(targets, isName):
		d.settings[propAlias] = "false"
		d.report(d.key, plan.CauseNotice, "its target is an IP address, at which no alias can point, "+
			"so it is a plain record; remove the annotation %s to end this notice", annotation(d.settings.aliasProperty()))
	case slices.Min(targets) != slices.Max(targets):
		d.report(d.key, plan.CauseNotice, "an alias has one target, so of %s only the first gets traffic; "+
			"to share it, give each an object of its own, with a set-identifier and an aws-weight",
			display.Clip(strings.Join(slices.Sorted(slices.Values(targets)), ", ")))
	}
}

// IsInZonePair reports whether half is one of an A and an AAAA that the draft
// made from a CNAME, and whose target can only lie in their own zone.
func (t *Translator) IsInZonePair(d *Draft, half *endpoint.Endpoint) bool {
	return d.pair && d.settings[propTargetZone] == "" && len(half.Targets) == 1 && t.aliases.of(half.Targets[0]) == ""
}
