package translate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// We read values as people type them. The in-tree provider knows one spelling of each, and takes any other for
// something else. A record that is stored as it read the endpoint stays so, or a switch would rewrite it.

// typed returns a property under exactly this name, with its value as it was written.
func (d *Draft) typed(property string) (string, bool) {
	if value, ok := d.endpoint.GetProviderSpecificProperty(property); ok {
		return value, true
	}
	value, ok := d.recovery.Settings[property]
	return value, ok
}

// keepForm settles a CNAME endpoint's choice of an alias by the stored
// record, where the two providers could differ on it.
func (t *Translator) keepForm(d *Draft, stored func(record.Key) *record.Set) {
	choice, chosen := d.typed(propAlias)
	if len(d.endpoint.Targets) == 0 || d.settings[propOwnAlias] != "" ||
		slices.Contains([]string{"true", "false", record.A, record.AAAA}, choice) {
		return
	}
	typedTarget := slices.Min(d.endpoint.Targets)
	target := record.Name(strings.TrimSpace(typedTarget))
	if !chosen && t.aliases.of(typedTarget) == t.aliases.of(target) {
		return
	}
	cname := stored(d.key)
	alias := stored(record.Key{Name: d.key.Name, Type: record.A, ID: d.key.ID})
	var kept bool
	switch {
	case cname != nil && slices.Equal(cname.CanonicalValues(), []string{target}):
	case chosen && alias != nil && alias.Alias != nil && record.Name(alias.Alias.Target) == target &&
		t.aliases.of(target) != "":
		kept = true // v0.24 lets the target decide
	default:
		return
	}
	if kept && strings.EqualFold(d.settings[propAlias], record.A) {
		return // an A alias is stored, and no AAAA is asked for
	}
	meant, err := parseBool(d.settings[propAlias])
	if chosen && (err != nil || meant != kept) {
		d.noticeReading(d.key, propAlias, choice, kept)
	}
	d.settings[propAlias] = strconv.FormatBool(kept)
}

// keepTargetHealth does the same for the target health of an alias.
func (t *Translator) keepTargetHealth(d *Draft, key record.Key, s settings, lookUp func() Stored) {
	value, set := s[propTargetHealth]
	_, overridden := d.typed(webhookPrefix + strings.TrimPrefix(propTargetHealth, awsPrefix))
	if isAlias, _ := parseBool(s[propAlias]); !set || overridden || !isAlias {
		return
	}
	inTree := t.opts.EvaluateHealth
	if typed, ok := d.typed(propTargetHealth); ok {
		value, inTree = typed, typed == "true"
	}
	in := &reader{settings: s}
	if in.flag(propTargetHealth, t.opts.EvaluateHealth) == inTree && in.err == nil {
		return
	}
	stored := lookUp().Set
	if stored == nil || stored.Alias == nil || stored.Alias.EvaluateHealth != inTree {
		return
	}
	s[propTargetHealth] = strconv.FormatBool(inTree)
	d.noticeReading(key, propTargetHealth, value, inTree)
}

func (d *Draft) noticeReading(key record.Key, property, value string, read bool) {
	d.report(key, plan.CauseNotice,
		`%s is %q, which the in-tree provider read as %t, so the record stays as it is; `+
			`write "true" or "false", all in lower case`, annotation(property), display.Clip(value), read)
}
