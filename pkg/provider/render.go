package provider

import (
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
)

// renderer turns records into the endpoints that the controller sees. It changes nothing.
type renderer struct {
	rules      *plan.Rules
	translator *translate.Translator
	memory     *index.Memory
	index      index.Index
	wanted     *index.Wanted
	now        time.Time
}

// show returns one endpoint for each record at a name, however many zones have it, unless its horizon is split.
func (r *renderer) show(name string, copies index.Copies) (out []*endpoint.Endpoint) {
	isSplit := func(c index.Copy) bool {
		if r.wanted.IsUnknown() {
			return copies.OfKind(c.Set.Key).Ours().AreSplit()
		}
		return r.wanted.IsSplit(c.Set.Key)
	}
	if !slices.ContainsFunc(copies, isSplit) {
		return r.showIn("", name, copies)
	}
	byHorizon := map[string]index.Copies{}
	for _, c := range copies {
		horizon := ""
		if isSplit(c) {
			horizon = c.ZoneID()
		}
		byHorizon[horizon] = append(byHorizon[horizon], c)
	}
	for _, horizon := range slices.Sorted(maps.Keys(byHorizon)) {
		for _, ep := range r.showIn(horizon, name, byHorizon[horizon]) {
			out = append(out, translate.InHorizon(horizon, ep))
		}
	}
	return out
}

func (r *renderer) showIn(horizon, name string, copies index.Copies) []*endpoint.Endpoint {
	from := r.wanted.TakeOverFrom(name)
	hide := slices.ContainsFunc(copies, func(c index.Copy) bool {
		return r.rules.MayTake(c.Zone.View, c.Set, c.Ownership, from, r.now)
	})
	slices.SortStableFunc(copies, func(a, b index.Copy) int { return a.Set.Compare(b.Set.Key) })
	var out []*endpoint.Endpoint
	for i, c := range copies {
		if i > 0 && copies[i-1].Set.Key == c.Set.Key {
			continue
		}
		if ours := copies.Of(c.Set.Key).Ours(); len(ours) > 0 {
			out = append(out, r.showOurs(horizon, ours))
		} else if !hide {
			out = append(out, r.translator.Endpoint(c.Set, c.ZoneID(), translate.Marks{}, r.labels(c)))
		}
	}
	return out
}

// showOurs marks a record that needs a write even if it is what the controller
// wants. One that only some of its zones have shows as meant for one: unless it is
// wanted so, the controller sends an update, which fills in the others.
func (r *renderer) showOurs(horizon string, ours index.Copies) *endpoint.Endpoint {
	first := ours[0]
	differs := func(c index.Copy) bool {
		return !r.translator.Alike(first.Set, first.ZoneID(), c.Set, c.ZoneID()) ||
			c.IsProtected() != first.IsProtected()
	}
	marks := translate.Marks{Protected: first.IsProtected()}
	switch suitable := r.index.Suitable(first.Set.Key); {
	case horizon != "" || !ours.MissAny(suitable):
	case len(ours) == 1:
		marks.OnlyZone = first.ZoneID()
	case ours.ArePrivate() && !ours.MissAny(index.PrivateOf(suitable)):
		marks.Rewrite = markPrivate
	default:
		marks.Rewrite = "true"
	}
	if slices.ContainsFunc(ours, r.needsClaim) || slices.ContainsFunc(ours[1:], differs) {
		marks.Rewrite = "true"
	}
	return r.translator.Endpoint(first.Set, first.ZoneID(), marks, r.labels(first))
}

// needsClaim reports whether a copy of ours needs a new claim if it is wanted.
func (r *renderer) needsClaim(c index.Copy) bool {
	confirmable, tentative := r.memory.Confirmable(c)
	unstamped := c.State == plan.Unstamped && !r.memory.IsYielded(r.rules, c)
	return c.IsRestored() || !c.IsPinned() && (unstamped || !c.Claim.Released.IsZero() || c.Edited || len(c.Holds()) > 0 ||
		r.rules.MustMove(c.Ownership) || tentative && !r.now.Before(confirmable))
}

// labels tells the controller whose a record is. It knows only owner ids, so a
// record that has ours but is not ours must show another.
func (r *renderer) labels(c index.Copy) endpoint.Labels {
	if c.State == plan.Unowned || r.rules.Plain {
		return nil
	}
	labels := endpoint.Labels{endpoint.OwnerLabelKey: c.Claim.Owner}
	if c.State.IsForeign() && c.Claim.Owner == r.rules.Owner {
		labels[endpoint.OwnerLabelKey] = c.Owners()
	}
	if c.Claim.Resource != "" {
		labels[endpoint.ResourceLabelKey] = c.Claim.Resource
	}
	return labels
}
