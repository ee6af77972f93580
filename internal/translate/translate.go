// Package translate turns external-dns's endpoints and their settings into
// record sets, and back. It does no I/O.
//
// An endpoint passes through twice. To be adjusted it becomes a [Draft], each
// record of which is completed from what is stored and shown in its canonical
// form, or as [Refused]. What the controller then wants changed comes back to
// [Translator.ReadChanges].
package translate

import (
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

// Options configures a [Translator].
type Options struct {
	Rules *plan.Rules
	// PreferCNAME writes an alias only where an endpoint asks for one.
	PreferCNAME bool
	// EvaluateHealth is the target health of an alias that does not choose.
	EvaluateHealth bool
	// AliasZones adds to the hosted zone ids of alias targets, by suffix.
	AliasZones map[string]string
	// ClusterWeight is nil unless every address record is to be a weighted member.
	ClusterWeight *int64
	// TakeOverNamespaces has the namespaces whose objects may have a take-over setting. If it is nil, all may.
	TakeOverNamespaces map[string]bool
	// ShownCheck, if set, returns the id by which the controller knows a stored health check.
	ShownCheck func(id string) string
}

// Translator has the settings that are the same for every endpoint. It is safe for concurrent use.
type Translator struct {
	opts    Options
	aliases aliasZones
}

// New returns a translator.
func New(opts Options) *Translator { return &Translator{opts, newAliasZones(opts.AliasZones)} }
