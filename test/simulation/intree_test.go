package simulation

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/plan"
	"sigs.k8s.io/external-dns/provider"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// inTreeTemplate saves loading the SDK's configuration at each start. The provider ignores the owner and the naming.
var inTreeTemplate = sync.OnceValues(func() (provider.Provider, error) {
	return harness.InTree(context.Background(), harness.ControllerConfig(""), nil)
})

// inTree is the in-tree provider with a seeded order. Left alone, it visits zones,
// and retries the parts of a failed batch, in the order of Go's maps.
type inTree struct {
	provider.Provider
	api *rehearsal
}

func newInTree(p *process) (provider.Provider, error) {
	template, err := inTreeTemplate()
	if err != nil {
		return nil, err
	}
	api := &rehearsal{process: p}
	return &inTree{harness.WithClient(template, api), api}, nil
}

// Records shows the provider one zone at a time.
func (t *inTree) Records(ctx context.Context) (all []*endpoint.Endpoint, err error) {
	zones, err := t.api.listZones(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(zones, func(a, b types.HostedZone) int { return t.api.w.shuffled([]string{*a.Id}, []string{*b.Id}) })
	for t.api.zones = range slices.Chunk(zones, 1) {
		found, err := t.Provider.Records(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// GetDomainFilter lists the zones, as the provider does in each sync.
func (t *inTree) GetDomainFilter() endpoint.DomainFilterInterface {
	t.api.zones, _ = t.api.listZones(t.api.life) // after a failure it filters nothing, as with no zones
	return t.Provider.GetDomainFilter()
}

// ApplyChanges lets the provider say which batches it would send, sends them, and
// lets it start again with their answers, until it has no new one.
func (t *inTree) ApplyChanges(ctx context.Context, changes *plan.Changes) (err error) {
	r := t.api
	if r.zones, err = r.listZones(ctx); err != nil {
		return err
	}
	for r.answers = map[string]error{}; ; {
		r.unsent = map[string]*sdk.ChangeResourceRecordSetsInput{}
		if err := t.Provider.ApplyChanges(ctx, changes); len(r.unsent) == 0 {
			if err != nil {
				return errors.New("failed to submit all changes") // its own text lists zones in the order of a map
			}
			return nil
		}
		for _, batch := range slices.SortedFunc(maps.Keys(r.unsent), func(a, b string) int { return r.w.shuffled([]string{a}, []string{b}) }) {
			_, r.answers[batch] = r.process.ChangeResourceRecordSets(ctx, r.unsent[batch])
		}
	}
}

// rehearsal is Route 53 as the in-tree provider sees it. Only reads of record sets pass straight through.
type rehearsal struct {
	*process
	zones   []types.HostedZone
	answers map[string]error // by the text of the batch
	unsent  map[string]*sdk.ChangeResourceRecordSetsInput
}

func (r *rehearsal) listZones(ctx context.Context) ([]types.HostedZone, error) {
	out, err := r.process.ListHostedZones(ctx, &sdk.ListHostedZonesInput{})
	if err != nil {
		return nil, err
	}
	return out.HostedZones, nil // no fault shortens this page
}

func (r *rehearsal) ListHostedZones(context.Context, *sdk.ListHostedZonesInput, ...func(*sdk.Options)) (*sdk.ListHostedZonesOutput, error) {
	return &sdk.ListHostedZonesOutput{HostedZones: r.zones}, nil
}

func (r *rehearsal) ChangeResourceRecordSets(_ context.Context, in *sdk.ChangeResourceRecordSetsInput, _ ...func(*sdk.Options)) (*sdk.ChangeResourceRecordSetsOutput, error) {
	lines := []string{*in.HostedZoneId}
	for _, c := range in.ChangeBatch.Changes {
		lines = append(lines, string(c.Action)+" "+sim.Format(*c.ResourceRecordSet))
	}
	batch := strings.Join(lines, "\n")
	err, sent := r.answers[batch]
	if !sent {
		r.unsent[batch] = new(*in)
	}
	return &sdk.ChangeResourceRecordSetsOutput{}, err
}
