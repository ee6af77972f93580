// Package harness holds what the test suites share: external-dns's own registry
// and planner as a controller, and ways to put a provider behind it.
package harness

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/plan"
	"sigs.k8s.io/external-dns/provider"
	"sigs.k8s.io/external-dns/registry"
	"sigs.k8s.io/external-dns/registry/noop"
	"sigs.k8s.io/external-dns/registry/txt"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

func init() { logrus.SetOutput(io.Discard) }

// ControllerConfig returns external-dns's defaults, with the policy sync and every type managed.
func ControllerConfig(owner string) *externaldns.Config {
	return &externaldns.Config{
		TXTOwnerID: owner, Registry: "txt", Policy: "sync", ManagedDNSRecordTypes: record.Types(),
		AWSAPIRetries: 3, AWSEvaluateTargetHealth: true,
		AWSBatchChangeSize: 1000, AWSBatchChangeSizeBytes: 32000, AWSBatchChangeSizeValues: 1000,
	}
}

// Controller is one external-dns v0.21 without its sources.
type Controller struct {
	Config   *externaldns.Config
	Registry registry.Registry
	// Order, if not nil, sorts each list of a plan. The planner leaves them in the order of a map.
	Order interface {
		Compare(a, b *endpoint.Endpoint) int
	}
}

// NewController puts the registry that the configuration names over a provider.
func NewController(cfg *externaldns.Config, p provider.Provider) (*Controller, error) {
	build := txt.New
	if cfg.Registry == "noop" {
		build = noop.New
	}
	r, err := build(cfg, p)
	return &Controller{Config: cfg, Registry: r}, err
}

// Sync reads, plans and applies once. It returns the plan, which is empty if all was up to date.
func (c *Controller) Sync(ctx context.Context, wanted ...*endpoint.Endpoint) (*plan.Changes, error) {
	current, err := c.Registry.Records(ctx)
	if err != nil {
		return &plan.Changes{}, fmt.Errorf("reading: %w", err)
	}
	desired := make([]*endpoint.Endpoint, len(wanted))
	for i, ep := range wanted {
		desired[i] = ep.DeepCopy()
	}
	if desired, err = c.Registry.AdjustEndpoints(desired); err != nil {
		return &plan.Changes{}, fmt.Errorf("adjusting: %w", err)
	}
	changes := (&plan.Plan{
		Current: current, Desired: desired, Policies: []plan.Policy{plan.Policies[c.Config.Policy]},
		DomainFilter:   endpoint.MatchAllDomainFilters{c.Registry.GetDomainFilter()},
		ManagedRecords: c.Config.ManagedDNSRecordTypes, OwnerID: c.Registry.OwnerID(), OldOwnerID: c.Config.TXTOwnerOld,
	}).Calculate().Changes
	if !changes.HasChanges() {
		return &plan.Changes{}, nil
	}
	if c.Order != nil {
		for _, list := range [][]*endpoint.Endpoint{changes.Create, changes.UpdateOld, changes.UpdateNew, changes.Delete} {
			slices.SortStableFunc(list, c.Order.Compare)
		}
	}
	return changes, c.Registry.ApplyChanges(ctx, changes)
}

// Endpoint builds an endpoint as a source would. An option is "name=value", for a
// provider-specific property, or one of "id=", "ttl=" and "resource=". Targets are separated by "|".
func Endpoint(name, recordType, targets string, options ...string) *endpoint.Endpoint {
	ep := &endpoint.Endpoint{DNSName: name, RecordType: recordType, Targets: strings.Split(targets, "|"), Labels: endpoint.Labels{}}
	for _, option := range options {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "id":
			ep.SetIdentifier = value
		case "ttl":
			if _, err := fmt.Sscan(value, &ep.RecordTTL); err != nil {
				panic(err)
			}
		case endpoint.ResourceLabelKey:
			ep.Labels[key] = value
		default:
			ep.SetProviderSpecificProperty(key, value)
		}
	}
	return ep
}
