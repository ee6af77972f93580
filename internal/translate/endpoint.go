package translate

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

const maxSetIdentifier = 128

var healthCheckPattern = regexp.MustCompile(`^[\w-]{0,64}$`)

// Wanted is a record that the controller asks for, checked. An alias with
// no zone points into the zone that it is written to.
type Wanted struct {
	plan.Want
	// OnlyZone is the id of the one zone to write it to, or "".
	OnlyZone string
	// Split is set if the other zones' copies are records of their own.
	Split bool
}

// keyOf returns the key of an endpoint. Even with an error, it is fit for a message.
func keyOf(ep *endpoint.Endpoint) (record.Key, error) {
	key := record.Key{Type: strings.ToUpper(strings.TrimSpace(ep.RecordType))}
	key.ID, _, _ = strings.Cut(ep.SetIdentifier, horizonMark)
	name, err := record.ParseName(ep.DNSName)
	key.Name = name
	switch {
	case err != nil:
		key.Name = record.Name(display.Clip(ep.DNSName))
	case record.Example(key.Type) == "":
		err = fmt.Errorf("the record type %q is not supported; use one of %s", display.Clip(ep.RecordType),
			writableTypes())
	case len(key.ID) > maxSetIdentifier || !utf8.ValidString(key.ID) || strings.ContainsFunc(key.ID, unicode.IsControl):
		err = fmt.Errorf("the set identifier must be at most %d printable characters", maxSetIdentifier)
	}
	if err != nil {
		key.Type, key.ID = strings.ToUpper(record.Fragment(display.Clip(key.Type))), display.Clip(key.ID)
	}
	return key, err
}

// parse checks everything that can be checked before Route 53 is asked.
func (t *Translator) parse(key record.Key, ep *endpoint.Endpoint, s settings) (Wanted, error) {
	if err := s.refusal(); err != nil {
		return Wanted{}, err
	}
	in := &reader{settings: s}
	zoneID := func(property string) string {
		return in.text(property, route53.TypedZoneID, route53.ZoneIDPattern, "the id of a hosted zone")
	}
	w := Wanted{OnlyZone: zoneID(propOnlyZone)}
	w.Set = record.Set{
		Key: key, HealthCheck: in.text(propHealthCheck, strings.TrimSpace, healthCheckPattern,
			"the id of a health check"),
	}
	w.TakeOverFrom = s.takeOverFrom()
	w.Claim.Protected = in.flag(propProtect, false) && !t.opts.Rules.Plain

	var err error
	if w.Set.Routing, err = parseRouting(s); err != nil {
		return w, err
	}
	isAlias := (key.Type == record.A || key.Type == record.AAAA) &&
		(strings.EqualFold(s[propAlias], key.Type) || in.flag(propAlias, false))
	switch {
	case len(ep.Targets) == 0:
		return w, errors.New("it has no targets; give it one")
	case len(ep.Targets) > record.MaxValues:
		return w, fmt.Errorf("it has %d targets, and Route 53 takes %d", len(ep.Targets), record.MaxValues)
	case w.Set.Routing != nil && key.ID == "":
		return w, fmt.Errorf("%s routing needs a set identifier; add the annotation set-identifier",
			w.Set.Routing.Policy)
	case w.Set.Routing.Is(record.MultiValue) && (isAlias || key.Type == record.CNAME):
		return w, errors.New("multi-value routing cannot be used with an alias or a CNAME; use weights instead")
	case isAlias:
		var target string
		if target, err = aliasTarget(ep); err == nil {
			w.Set.Alias = new(record.Alias{
				Target: target, EvaluateHealth: in.flag(propTargetHealth, t.opts.EvaluateHealth),
				Zone: t.aliasZone(target, zoneID(propTargetZone)),
			}.Canonical())
		}
	default:
		err = t.parseValues(&w, ep)
	}
	if err = errors.Join(in.err, err); err != nil {
		return w, err
	}
	return w, checkSet(w.Set)
}

func (t *Translator) aliasZone(target, chosen string) string {
	if chosen != "" {
		return chosen
	}
	return t.aliases.of(target)
}

// aliasTarget returns the first target in sorted order: an alias has only one.
func aliasTarget(ep *endpoint.Endpoint) (string, error) {
	target, err := record.ParseName(slices.Min(ep.Targets))
	if err != nil {
		return "", fmt.Errorf("the alias target is not valid: %w", err)
	}
	return target, nil
}

func (t *Translator) parseValues(w *Wanted, ep *endpoint.Endpoint) error {
	if ep.RecordTTL < 0 || ep.RecordTTL > math.MaxInt32 {
		return fmt.Errorf("the TTL is %d; it must be from 0 to %d seconds", ep.RecordTTL, math.MaxInt32)
	}
	w.Set.TTL, w.AnyTTL = int64(ep.RecordTTL), ep.RecordTTL == 0
	if w.AnyTTL {
		w.Set.TTL = record.DefaultTTL
	}
	for _, target := range ep.Targets {
		value, err := record.ParseValue(w.Set.Type, target)
		if err != nil {
			return err
		}
		if w.Set.Type == record.TXT && !t.opts.Rules.Plain {
			if _, isClaim := t.opts.Rules.ParseClaim(w.Set.Name, value); isClaim {
				return errors.New("a value reads as an ownership claim; change it")
			}
		}
		w.Set.Values = append(w.Set.Values, value)
	}
	slices.Sort(w.Set.Values)
	w.Set.Values = slices.Compact(w.Set.Values)
	if w.Set.Type == record.CNAME && len(w.Set.Values) > 1 {
		return fmt.Errorf("a CNAME has one target, not %d; keep one, or use weighted records", len(w.Set.Values))
	}
	return nil
}

// In returns the record as it is written to one zone.
func (w Wanted) In(zone record.Zone) (plan.Want, error) {
	switch alias := w.Set.Alias; {
	case w.Set.Type == record.CNAME && w.Set.Name == zone.Name:
		return w.Want, errors.New("the apex of a zone cannot be a CNAME; use an alias or an A record")
	case alias != nil && alias.Zone == "":
		if !record.InZone(alias.Target, zone.Name) {
			return w.Want, fmt.Errorf("the alias target %s is neither in the zone nor known to us; %s",
				alias.Target, aliasZoneFix)
		}
		w.Set.Alias = &record.Alias{Target: alias.Target, Zone: zone.ID, EvaluateHealth: alias.EvaluateHealth}
	}
	return w.Want, nil
}
