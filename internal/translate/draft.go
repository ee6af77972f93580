package translate

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// Draft is an endpoint whose records are known, and whose settings are not checked yet.
type Draft struct {
	// Notices tells of what is written, but perhaps not as meant. [Translator.Complete] can add to it.
	Notices []status.Problem

	endpoint *endpoint.Endpoint
	settings settings
	recovery Recovery
	key      record.Key
	// pair is set if key is an A alias that has an AAAA beside it.
	pair bool
}

// Draft works out which records an endpoint stands for. An error means that its name, type or
// set identifier is invalid. stored returns a copy of a record, or nil.
func (t *Translator) Draft(ep *endpoint.Endpoint, r Recovery, stored func(record.Key) *record.Set) (Draft, error) {
	key, err := keyOf(ep)
	if err != nil {
		return Draft{}, err
	}
	d := Draft{endpoint: ep, settings: settingsOf(ep, r.Settings), recovery: r, key: key}
	if name := d.settings.unknown(); name != "" {
		d.report(key, plan.CauseIgnored, "the annotation %s means nothing, and is ignored; check its spelling",
			annotation(display.Clip(name)))
	}
	if protect, _ := parseBool(d.settings[propProtect]); protect && t.opts.Rules.Plain {
		d.report(key, plan.CauseIgnored, "the annotation %s is kept in the record's claim, and without the txt registry there is none; "+
			"the record is not protected", annotation(propProtect))
	}
	if t.limitTakeOver(ep, d.settings) {
		d.report(key, plan.CauseIgnored, "the annotation %s is ignored, because --take-over-annotation does not allow it here; remove "+
			"it, or have an operator add this namespace to that setting, "+
			"set --take-over-from or run `webhook transfer`", annotation(propTakeOverFrom))
	}
	d.dropIdleID(stored)
	weight := t.opts.ClusterWeight
	if weight != nil && key.IsAddress() && d.key.ID == "" && len(d.settings.policies()) == 0 {
		d.key.ID = cmp.Or(t.opts.Rules.Cluster, t.opts.Rules.Owner)
		d.settings[propWeight] = strconv.FormatInt(*weight, 10)
	}
	if choice := d.settings[propOwnAlias]; choice != "" {
		d.settings[propAlias] = choice
	}
	if key.Type == record.CNAME {
		t.keepForm(&d, stored)
		t.chooseAlias(&d)
	}
	d.checkAliasTargets()
	return d, nil
}

// AliasLabel is in the claim of a record whose form the annotation webhook-alias has chosen.
const AliasLabel = "alias"

// Labels returns those of the draft's records, which go into their claims.
func (d *Draft) Labels() endpoint.Labels {
	choice := d.settings[propOwnAlias]
	if choice == "" || d.endpoint.RecordType != record.CNAME {
		return d.endpoint.Labels
	}
	labels := endpoint.Labels{AliasLabel: strings.ToLower(choice)}
	maps.Copy(labels, d.endpoint.Labels)
	return labels
}

// Keys yields the draft's records: one, or the A and the AAAA of an alias.
func (d *Draft) Keys(yield func(record.Key) bool) {
	if yield(d.key) && d.pair {
		yield(record.Key{Name: d.key.Name, Type: record.AAAA, ID: d.key.ID})
	}
}

// Complete checks one record of a draft, once. It calls stored only if a setting may be lost or is ambiguous.
// If check is not nil, it chooses the health check of a record that has routing or asks for one.
// Even with an error, the result has the take-over setting, and the one zone if that could be read.
func (t *Translator) Complete(
	d *Draft, key record.Key, stored func() Stored, check func(CheckRequest) string,
) (w Wanted, err error) {
	s := d.settings
	if d.pair {
		s = maps.Clone(s) // each half has a stored record of its own
	}
	_, checkArrived := s[propHealthCheck]
	t.keepTargetHealth(d, key, s, stored)
	if err = t.keepStored(d, key, s, stored); err == nil {
		attachCheck(d, key, s, checkArrived, check)
		w, err = t.parse(key, d.endpoint, s)
	}
	if err != nil {
		w.TakeOverFrom = s.takeOverFrom()
	}
	return w, err
}

func (d *Draft) report(key record.Key, cause plan.Cause, format string, args ...any) {
	d.Notices = append(d.Notices, status.Problem{
		Key: key, Cause: cause, Reason: fmt.Sprintf(format, args...),
		Resource: d.endpoint.Labels[endpoint.ResourceLabelKey],
	})
}
