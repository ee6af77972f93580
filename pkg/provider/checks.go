package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// checkPatience is how long an adjust waits for health checks, so that a new record is written once, with its check.
const checkPatience = 3 * time.Second

// attacher chooses the health check of each wanted record, in one pass over the endpoints.
type attacher struct {
	health.Options
	table  *health.Table
	index  index.Index
	demand health.Demand
	// rejected has the records whose last write Route 53 rejected for a health check.
	rejected map[record.Key]bool
	// leftover is set if a record of ours has a check that its endpoint does not name.
	leftover bool
	// shared remembers, by host, whether other clusters answer for it too.
	shared map[string]sharing

	problems []status.Problem
	// clusterLacks counts the records that lack the cluster's check, by the reason.
	clusterLacks map[string]int
	// unmade has the URLs that only a dry run keeps from having a check.
	unmade map[string]bool
	// annotated has the records whose annotation names each URL.
	annotated map[health.URL][]translate.CheckRequest
}

// newAttacher returns nil if the provider has no keeper.
func (p *Provider) newAttacher(ix index.Index) *attacher {
	if p.opts.Checks == nil {
		return nil
	}
	return &attacher{
		Options: p.opts.Checks.Options(), table: p.opts.Checks.Table(), index: ix, rejected: p.rejectedForChecks(),
		demand: health.Demand{Needs: map[health.Need]bool{}},
		shared: map[string]sharing{}, clusterLacks: map[string]int{}, unmade: map[string]bool{},
		annotated: map[health.URL][]translate.CheckRequest{},
	}
}

// rejectedForChecks returns the records whose last write Route 53
// rejected for a health check that may be a managed one.
func (p *Provider) rejectedForChecks() map[record.Key]bool {
	rejected := map[record.Key]bool{}
	for _, f := range p.ledger.Failed() {
		namesCheck := strings.Contains(strings.ReplaceAll(strings.ToLower(f.Reason), " ", ""), "healthcheck")
		if p.opts.Checks.Options().On && f.Cause == plan.CauseRejected && namesCheck {
			rejected[f.Key] = true
		}
	}
	return rejected
}

// chooser returns the function that chooses a record's check, given its copies. It
// adds the ids that the check has in other accounts to others.
func (a *attacher) chooser(copies index.Copies, others *[]string) func(translate.CheckRequest) string {
	if a == nil {
		return nil
	}
	return func(q translate.CheckRequest) string {
		ids := a.choose(q, copies)
		if len(ids) == 0 {
			return ""
		}
		lead := a.table.Lead(ids[0])
		*others = slices.DeleteFunc(ids, func(id string) bool { return id == lead })
		return lead
	}
}

// choose returns the ids of a record's check: that which the endpoint names, or else the annotation's, or
// else the cluster's. While a check is lacking, the record keeps the one that it has.
func (a *attacher) choose(q translate.CheckRequest, copies index.Copies) []string {
	ours := copies.Ours()
	annotated := q.URL != "" && !health.IsOff(q.URL)
	var stored []string
	for _, c := range ours {
		if id := c.Set.HealthCheck; id != "" {
			if q.Given == "" {
				a.leftover = true
			}
			if !a.table.IsGone(c.Zone.Client(), id) {
				stored = append(stored, id)
			}
		}
	}
	switch {
	case !annotated:
	case q.ID == "":
		a.report(q, "the annotation webhook-health-check is ignored, because only a record with routing can have a "+
			"check; add set-identifier and a policy such as aws-weight, or set --cluster-weight")
	case q.Given != "":
		a.report(q, "the annotation webhook-health-check is ignored, because aws-health-check-id names a check; "+
			"remove one of the two")
	case a.Limit == 0:
		a.report(q, "the annotation webhook-health-check is ignored, because each check costs money; to allow it, "+
			"set --health-check-annotation-limit")
	default:
		url, err := health.ParseURL(q.URL)
		var ids []string
		if err == nil {
			if ids, err = a.checksOf(url, q, copies); err == nil {
				a.annotated[url] = append(a.annotated[url], q)
				return ids
			}
		}
		keeps := len(stored) > 0 && !errors.Is(err, health.ErrLimit)
		if !errors.Is(err, health.ErrDryRun) {
			a.report(q, fmt.Sprintf("it lacks the check of its annotation webhook-health-check: %v%s",
				err, keeping(keeps)))
		}
		if keeps {
			return stored
		}
	}
	if q.Given != "" {
		return []string{q.Given}
	}
	return a.chooseForCluster(q, copies, stored)
}

func (a *attacher) chooseForCluster(q translate.CheckRequest, copies index.Copies, stored []string) []string {
	wanted := a.ClusterURL != nil && q.ID != "" && !health.IsOff(q.URL)
	if q.Kept != "" && !slices.ContainsFunc(copies, func(c index.Copy) bool {
		return c.Set.HealthCheck == q.Kept &&
			(a.table.IsManaged(c.Zone.Client(), q.Kept) || wanted && a.table.IsGone(c.Zone.Client(), q.Kept))
	}) {
		return []string{q.Kept} // it may be the user's own, even in another account
	}
	if !wanted {
		return nil
	}
	ids, err := a.checksOf(*a.ClusterURL, q, copies)
	switch {
	case err == nil:
		return ids
	case errors.Is(err, errOwnName):
		a.report(q, fmt.Sprintf("it lacks the check of --cluster-health-check: %v, "+
			"or give this object webhook-health-check: \"off\"", err))
	case !errors.Is(err, health.ErrDryRun):
		a.clusterLacks[err.Error()]++
	}
	return stored
}

func keeping(keeps bool) string {
	if keeps {
		return "; it keeps the check that it has"
	}
	return ""
}

var errOwnName = errors.New("the URL's host is the record's own name, so the check would follow the very answer " +
	"that it decides; use the load balancer's name or address")

// checksOf notes that a record needs a check, and returns its id in the account of each of the record's zones.
func (a *attacher) checksOf(url health.URL, q translate.CheckRequest, copies index.Copies) (ids []string, err error) {
	wildcard, ok := strings.CutPrefix(q.Name, "*")
	if q.Name == url.Host || ok && strings.HasSuffix(url.Host, wildcard) && a.sharingOf(url.Host).empty {
		return nil, errOwnName
	}
	if a.sharingOf(url.Host).shared {
		return nil, fmt.Errorf("other clusters answer for %s too, so the check would pass while this one is dead; "+
			"use the load balancer's name or address", url.Host)
	}
	for _, z := range a.index.Targets(q.Key, q.OnlyZone, copies.Ours()) {
		need := health.Need{Client: z.Client(), URL: url}
		a.demand.Needs[need] = a.demand.Needs[need] || z.Loaded
		id, lack := a.table.Check(need)
		if errors.Is(lack, health.ErrDryRun) {
			a.unmade[url.String()] = true
		}
		if doubt := a.table.Doubt(need.Client, id); doubt != nil && a.servesWithout(id, q.Key, z) {
			lack = doubt
		}
		if lack != nil {
			err = lack
		} else if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	a.demand.Doubtful = a.demand.Doubtful || err == nil && a.rejected[q.Key]
	return ids, err
}

// servesWithout reports whether a member, or the simple record that it replaces, answers in a zone without a check.
func (a *attacher) servesWithout(id string, member record.Key, z *consistency.Zone) bool {
	return slices.ContainsFunc(z.At(member.Name), func(s record.Set) bool {
		return s.Key == member && s.HealthCheck != id || s.ID == "" && s.IsAddress() && member.IsAddress()
	})
}

// sharing is what the zones have at the host of a URL.
type sharing struct {
	// shared is set if it is a routed name with members of ours and of others.
	shared, empty bool
}

func (a *attacher) sharingOf(host string) sharing {
	s, known := a.shared[host]
	if !known {
		copies := a.index.At(host)
		s = sharing{empty: len(copies) == 0}
		members := slices.DeleteFunc(copies, func(c index.Copy) bool { return c.Set.ID == "" || !c.Set.IsAddress() })
		ours := len(members.Ours())
		s.shared = ours > 0 && ours < len(members)
		a.shared[host] = s
	}
	return s
}

func (a *attacher) report(q translate.CheckRequest, reason string) {
	a.problems = append(a.problems, status.Problem{
		Key: q.Key, Cause: plan.CauseHealth, Reason: reason, Resource: q.Resource,
	})
}

// namedChecks is the checks that the views of one version name.
type namedChecks struct {
	version uint64
	ids     map[string]*route53.Client
}

// demandChecks hands a pass's needs to the keeper. It reports whether another pass
// would choose better, once the returned channels are closed.
func (p *Provider) demandChecks(a *attacher, snap consistency.Snapshot) (busy []<-chan struct{}, again bool) {
	if a == nil || !snap.Listed {
		return nil, false
	}
	named := p.named.Load()
	if !a.On && !a.leftover && named == nil {
		return nil, false
	}
	if named == nil || named.version != snap.Version {
		named = &namedChecks{snap.Version, map[string]*route53.Client{}}
		for _, z := range snap.Zones {
			for name := range z.Names {
				for _, s := range z.At(name) {
					if s.HealthCheck != "" {
						named.ids[s.HealthCheck] = z.Client()
					}
				}
			}
		}
		p.named.Store(named)
	}
	a.demand.Named = named.ids
	a.demand.Complete = len(snap.Accounts) == 0 &&
		!slices.ContainsFunc(snap.Zones, func(z consistency.Zone) bool { return !z.Loaded || z.Err != nil })
	busy = p.opts.Checks.Want(a.demand)
	return busy, len(busy) > 0 || p.opts.Checks.Table() != a.table
}

// passUntilChecked repeats a pass over the endpoints while health checks come in. One pass can
// have them listed, the next have them made, and the last attach them. Most syncs need one.
func (p *Provider) passUntilChecked(ctx context.Context, pass func() (busy []<-chan struct{}, again bool)) {
	const mostPasses = 3
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	for n := 1; ; n++ {
		last := n == mostPasses || ctx.Err() != nil || p.opts.Checks == nil || !p.opts.Checks.Options().On
		busy, again := pass()
		if last || !again {
			return
		}
		for _, done := range busy {
			select {
			case <-done:
			case <-ctx.Done():
			}
		}
	}
}

// checkTable returns what is known of the managed health checks. It changes only with the pointer.
func (p *Provider) checkTable() *health.Table {
	if p.opts.Checks == nil {
		return health.NoChecks
	}
	return p.opts.Checks.Table()
}
