// Package incident stages the lost-ownership incident on the simulator, for the
// demo and for the end-to-end suite.
//
// The giver deletes 14 CNAMEs and their claims in one batch, which lands between
// the first two pages of the receiver's listing. That alone hides the 7 plain
// names and shows their claims, which sort far ahead of them. A wildcard's claim
// sorts just behind the wildcard, so it shows only if its page is older than the
// one before. The later pages therefore come in turn from the zone as it is and
// from a replica that has not seen the batch. Every page is true of one or the other.
package incident

import (
	"context"
	"errors"
	"strings"
	"sync"

	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// The zone, the --txt-prefix, and the two clusters' owner ids, which are also their AWS key ids.
const (
	Zone     = "example.com"
	Prefix   = "_external-dns."
	Giver    = "blue"
	Receiver = "green"
)

var hosts = []string{"docs", "files", "login", "mail", "pay", "shop", "status"}

// Names returns the 7 names, each followed by its wildcard.
func Names() []string {
	var names []string
	for _, host := range hosts {
		names = append(names, host+"."+Zone, "*."+host+"."+Zone)
	}
	return names
}

// Target is where a cluster's CNAMEs point.
func Target(owner string) string { return "ingress." + owner + ".example.net" }

// Endpoints returns the CNAMEs that a cluster wants, in the order of [Names].
func Endpoints(owner string) []*endpoint.Endpoint {
	var out []*endpoint.Endpoint
	for _, name := range Names() {
		out = append(out, harness.Endpoint(name, "CNAME", Target(owner)))
	}
	return out
}

// Config returns the settings of a cluster's controller.
func Config(owner string) *externaldns.Config {
	cfg := harness.ControllerConfig(owner)
	cfg.TXTPrefix = Prefix
	return cfg
}

// InTree returns a cluster that runs the in-tree provider.
func InTree(ctx context.Context, route53 *sim.Sim, owner string) (*harness.Controller, error) {
	p, err := harness.InTree(ctx, Config(owner), route53.Client(owner))
	if err != nil {
		return nil, err
	}
	return harness.NewController(Config(owner), p)
}

// Tear is a staged incident.
type Tear struct {
	mu     sync.Mutex
	giveUp func() error
	before *sim.Snapshot
	err    error
	lagged int // pages from the lagging replica
	over   bool
}

// Stage lets the giver create its records in an empty zone, and tears every
// listing that the receiver makes before its first write.
func Stage(ctx context.Context, route53 *sim.Sim, zone string) (*Tear, error) {
	for _, host := range hosts { // bystanders, at which a page can end
		route53.Put(zone,
			sim.Set("_acme-challenge."+host+"."+Zone, "TXT", 300, `"token"`),
			sim.Set("_dmarc."+host+"."+Zone, "TXT", 300, `"v=DMARC1; p=reject"`))
	}
	giver, err := InTree(ctx, route53, Giver)
	if err != nil {
		return nil, err
	}
	if _, err := giver.Sync(ctx, Endpoints(Giver)...); err != nil {
		return nil, err
	}
	t := &Tear{before: route53.Snapshot(zone)}
	t.giveUp = sync.OnceValue(func() error {
		_, err := giver.Sync(ctx)
		return err
	})
	route53.When(sim.Match{Actor: Receiver, ZoneID: zone}, t.serve)
	return t, nil
}

func (t *Tear) serve(call sim.Call) sim.Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch t.over = t.over || call.Op == sim.OpChange; {
	case t.over || call.Op != sim.OpListSets || call.StartName != "" && !call.Continues:
		return sim.Fault{}
	case !call.Continues: // NS, SOA and the claims of the plain names
		return sim.Fault{From: t.before, PageSize: 2 + len(hosts)}
	}
	t.err = t.giveUp()
	if strings.HasPrefix(call.StartName, "_dmarc.") { // and the wildcard's claim
		t.lagged++
		return sim.Fault{From: t.before, PageSize: 2}
	}
	return sim.Fault{PageSize: 1}
}

// Err is nil once the receiver has read the whole of a torn listing.
func (t *Tear) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil && t.lagged < len(hosts) {
		return errors.New("the receiver's listing was not torn as staged")
	}
	return t.err
}
