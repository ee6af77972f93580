package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Filters has the settings of which each entry is meant to match a zone.
type Filters struct{ Domains, ZoneIDs, RoleZones []string }

// Problems returns one for each entry that matches no managed zone, and a notice for each zone of another service.
func (f Filters) Problems(snap consistency.Snapshot) (found []Problem) {
	if !snap.Listed || len(snap.Accounts)+len(snap.Unlisted) > 0 {
		return nil // the zone may be among those that are unknown
	}
	missing := func(flag, typed, fix string) {
		if fix != "" {
			found = append(found, Problem{
				Subject: display.Clip(typed), Cause: plan.CauseZoneMissing,
				Reason: fmt.Sprintf("--%s has %q, which matches no managed zone; %s", flag, display.Clip(typed), fix),
			})
		}
	}
	for _, typed := range f.Domains {
		missing("domain-filter", typed, fixOfDomain(snap, typed))
	}
	for _, typed := range f.ZoneIDs {
		id := route53.TypedZoneID(typed)
		missing("zone-id-filter", typed, fixOf(snap, id, func(z record.Zone) bool { return strings.HasSuffix(z.ID, id) }))
	}
	for _, typed := range f.RoleZones {
		if !slices.ContainsFunc(snap.Zones, func(z consistency.Zone) bool { return z.Zone().Is(typed) }) &&
			!slices.ContainsFunc(snap.LeftOut, func(z consistency.LeftOut) bool {
				return z.Is(typed) && z.Flag != "aws-zone-role"
			}) {
			missing("aws-zone-role", typed, "correct the zone, or name a role of the account that has it")
		}
	}
	if len(found)+len(snap.Zones) == 0 {
		reason := "there is no hosted zone to manage; make one, or " + checkAccount
		if len(snap.LeftOut) > 0 {
			reason = "no hosted zone passes the filters; " + whyLeftOut(snap.LeftOut[0])
		}
		found = append(found, Problem{Cause: plan.CauseZoneMissing, Reason: reason})
	}
	for _, z := range snap.LeftOut {
		if z.Service != "" {
			found = append(found, Problem{Zone: z.ID, Cause: plan.CauseNotice, Reason: whyLeftOut(z)})
		}
	}
	return found
}

const checkAccount = "check that the credentials are those of the right AWS account"

func whyLeftOut(z consistency.LeftOut) string {
	zone := fmt.Sprintf("the zone %s, %s,", display.ZoneName(z.Zone), z.ID)
	if z.Service != "" {
		return zone + " is left out, because it belongs to " + z.Service + ", which alone may change it"
	}
	return zone + " is left out by --" + z.Flag
}

// fixOfDomain returns "" if some managed zone can hold names that pass a domain filter.
func fixOfDomain(snap consistency.Snapshot, typed string) string {
	rest, belowOnly := strings.CutPrefix(typed, ".")
	domain, _ := record.ParseName(rest)
	domain = cmp.Or(domain, rest)
	above := func(z record.Zone) bool { return record.InZone(domain, z.Name) }
	fix := fixOf(snap, domain, func(z record.Zone) bool { return record.InZone(z.Name, domain) || above(z) })
	var parent record.Zone
	for _, z := range snap.LeftOut {
		if z.Flag == "domain-filter" && above(z.Zone) && len(z.Name) > len(parent.Name) {
			parent = z.Zone
		}
	}
	switch {
	case fix == "" || parent.ID == "":
		return fix
	case belowOnly:
		return "remove its leading dot, which leaves out the zone " + parent.Name
	}
	return "its names lie in the zone " + parent.Name + ", so set --aws-zone-match-parent"
}

// fixOf says what to do about an entry of a filter, or returns "" if it matches a managed zone.
func fixOf(snap consistency.Snapshot, entry string, matches func(record.Zone) bool) string {
	var listed []record.Zone
	for _, z := range snap.Zones {
		if matches(z.Zone()) {
			return ""
		}
		listed = append(listed, z.Zone())
	}
	for _, z := range snap.LeftOut {
		if matches(z.Zone) {
			return whyLeftOut(z)
		}
		listed = append(listed, z.Zone)
	}
	if len(listed) == 0 {
		return "the account has none at all, so " + checkAccount
	}
	entry = display.Clip(strings.ToLower(entry))
	distance := func(z record.Zone) int {
		return min(levenshtein.ComputeDistance(entry, z.Name), levenshtein.ComputeDistance(entry, strings.ToLower(z.ID)))
	}
	nearest := slices.MinFunc(listed, func(a, b record.Zone) int { return distance(a) - distance(b) })
	return fmt.Sprintf("the nearest is %s, %s: correct the filter, or %s", nearest.Name, nearest.ID, checkAccount)
}
