package preflight

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// This file says where a run writes, and which sets are a run's.

// The first label of a run's root, and of its set at the top of the zone, is one of these and the run's id.
const (
	rootPrefix     = "preflight-"
	fallbackPrefix = "_claim-a-"
	peaksPrefix    = "_guard-peaks-" // only a killed run of 0.2.0 has left one
)

// longestBelowRoot is room for the labels of an area and of a set in it.
const longestBelowRoot = 48

// runID is 16 hex digits: the second at which the run began, and a random number.
type runID string

var runIDShape = regexp.MustCompile(`^[0-9a-f]{16}$`)

func newRunID() runID {
	return runID(fmt.Sprintf("%08x%08x", uint32(time.Now().Unix()), rand.Uint32()))
}

func (id runID) began() time.Time {
	seconds, _ := strconv.ParseInt(string(id[:8]), 16, 64) // it has the shape
	return time.Unix(seconds, 0).UTC()
}

func (id runID) mayBeRunning() bool { return time.Since(id.began()) < longestRun }

// place is a zone, and the domain in it that has the roots.
type place struct {
	zone   record.Zone
	domain string
}

func (p place) root(id runID) string { return rootPrefix + string(id) + "." + p.domain }

func (p place) atApex(prefix string, id runID) string { return prefix + string(id) + "." + p.zone.Name }

// labelBelow returns the label of a name that is next to a domain, or "" if the name is not below it.
func labelBelow(name, domain string) string {
	rest, ok := strings.CutSuffix(name, "."+domain)
	if !ok {
		return ""
	}
	return rest[strings.LastIndexByte(rest, '.')+1:]
}

// runNamed returns the run that a name belongs to, or "".
func (p place) runNamed(name string) runID {
	if id, ok := strings.CutPrefix(labelBelow(name, p.domain), rootPrefix); ok && runIDShape.MatchString(id) {
		return runID(id)
	}
	for _, prefix := range []string{fallbackPrefix, peaksPrefix} {
		if id := strings.TrimPrefix(labelBelow(name, p.zone.Name), prefix); runIDShape.MatchString(id) &&
			name == p.atApex(prefix, runID(id)) {
			return runID(id)
		}
	}
	return ""
}

// maker returns the run that made a set, or "". The name is not enough: a real claim's has the same shape.
func (p place) maker(s record.Set) runID {
	id := p.runNamed(record.Name(s.Name))
	if s.Alias != nil && p.runNamed(record.Name(s.Alias.Target)) == id || s.Alias == nil && hasTestData(s) {
		return id
	}
	return ""
}

func (r *run) choosePlace(ctx context.Context) (place, error) {
	domains := []string{r.zone.Name}
	for _, typed := range r.Zones.DomainFilter {
		if domain, err := parseDomain(typed); err == nil && record.InZone(domain, r.zone.Name) {
			domains = append(domains, domain)
		}
	}
	if r.Under != "" {
		domain, err := parseDomain(r.Under)
		if err != nil || !record.InZone(domain, r.zone.Name) {
			return place{}, fmt.Errorf("--under is %q; give a domain in the zone, like shop.%s", r.Under, r.zone.Name)
		}
		domains = []string{domain}
	}
	i := slices.IndexFunc(domains, func(domain string) bool {
		return r.filter.Match("app." + place{r.zone, domain}.root(r.id))
	})
	if i < 0 {
		return place{}, fmt.Errorf("the domain filters leave out the names below %s; "+
			"name a domain that they include with --under", domains[0])
	}
	p := place{r.zone, domains[i]}
	longest := strings.Repeat("x", longestBelowRoot) + "." + p.root(r.id)
	if record.CheckName(longest) != nil ||
		record.CheckName(r.naming.Standard("app.rights."+p.root(r.id), record.CNAME)) != nil {
		return place{}, fmt.Errorf("%s leaves too little room for the names below it; give --under a shorter domain",
			p.domain)
	}
	return p, r.spareWildcards(ctx, p)
}

func parseDomain(typed string) (string, error) {
	return record.ParseName(strings.TrimLeft(typed, "*. "))
}

// spareWildcards refuses a domain that only a wildcard answers for. A set below it would
// make the domain exist, and a wildcard answers for nothing at or below a name that exists (RFC 4592).
func (r *run) spareWildcards(ctx context.Context, p place) error {
	for name := p.domain; name != p.zone.Name; {
		if first, err := r.firstName(ctx, name); err != nil || record.InZone(first, name) {
			return err
		}
		_, name, _ = strings.Cut(name, ".")
		first, err := r.firstName(ctx, "*."+name)
		if err != nil {
			return err
		}
		if first == "*."+name {
			return fmt.Errorf("%s has no records, and test sets below it would stop %s from answering for it; "+
				"give --under a domain that has some", p.domain, first)
		}
	}
	return nil
}

// firstName returns the first name that is listed at or after the given one, or "".
func (r *run) firstName(ctx context.Context, from string) (string, error) {
	page, err := r.client.List(ctx, r.zone.ID, route53.From(from), 1, route53.Urgent)
	if err != nil || len(page.Sets) == 0 {
		return "", err
	}
	return page.Sets[0].Name, nil
}
