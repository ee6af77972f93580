package route53sim

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// api is what both front ends offer.
type api interface {
	route53.ListHostedZonesAPIClient
	route53.ListResourceRecordSetsAPIClient
	route53.GetChangeAPIClient
	route53.ListHealthChecksAPIClient
	CreateHealthCheck(context.Context, *route53.CreateHealthCheckInput, ...func(*route53.Options)) (*route53.CreateHealthCheckOutput, error)
	GetHealthCheck(context.Context, *route53.GetHealthCheckInput, ...func(*route53.Options)) (*route53.GetHealthCheckOutput, error)
	DeleteHealthCheck(context.Context, *route53.DeleteHealthCheckInput, ...func(*route53.Options)) (*route53.DeleteHealthCheckOutput, error)
	ChangeTagsForResource(context.Context, *route53.ChangeTagsForResourceInput, ...func(*route53.Options)) (*route53.ChangeTagsForResourceOutput, error)
	ChangeResourceRecordSets(context.Context, *route53.ChangeResourceRecordSetsInput, ...func(*route53.Options)) (*route53.ChangeResourceRecordSetsOutput, error)
	CreateHostedZone(context.Context, *route53.CreateHostedZoneInput, ...func(*route53.Options)) (*route53.CreateHostedZoneOutput, error)
	GetHostedZone(context.Context, *route53.GetHostedZoneInput, ...func(*route53.Options)) (*route53.GetHostedZoneOutput, error)
	ListTagsForResources(context.Context, *route53.ListTagsForResourcesInput, ...func(*route53.Options)) (*route53.ListTagsForResourcesOutput, error)
}

// fixture is a simulator with the zone "z.", whose id is "Z", and a client called "me".
type fixture struct {
	*Sim
	api
	t *testing.T
}

func inProcess(t *testing.T, o Options) fixture {
	sim := New(o)
	sim.AddZone("z", ID("Z"))
	return fixture{sim, sim.Client("me"), t}
}

func overHTTP(t *testing.T, o Options) fixture {
	f := inProcess(t, o)
	server := httptest.NewServer(f.Handler())
	t.Cleanup(server.Close)
	f.api = sdk(server.URL, credentials.NewStaticCredentialsProvider("me", "dummy", ""))
	return f
}

func sdk(url string, keys aws.CredentialsProvider) *route53.Client {
	return route53.New(route53.Options{Region: "us-east-1", BaseEndpoint: &url, Credentials: keys, Retryer: aws.NopRetryer{}})
}

func bothWays(t *testing.T, o Options, test func(*testing.T, fixture)) {
	t.Run("sdk", func(t *testing.T) { test(t, overHTTP(t, o)) })
	t.Run("in-process", func(t *testing.T) { test(t, inProcess(t, o)) })
}

func a(name string) RecordSet { return Set(name, "A", 60, "192.0.2.1") }

func with(set RecordSet, edit func(*RecordSet)) RecordSet {
	edit(&set)
	return set
}

func (f fixture) change(changes ...types.Change) error {
	_, err := f.ChangeResourceRecordSets(f.t.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: new("/hostedzone/Z"), ChangeBatch: &types.ChangeBatch{Changes: changes},
	})
	return err
}

func (f fixture) firstPage(maxItems *int32) (*route53.ListResourceRecordSetsOutput, error) {
	return f.ListResourceRecordSets(f.t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: new("Z"), MaxItems: maxItems})
}

// list returns all but the apex NS and SOA.
func (f fixture) list() (sets []RecordSet) {
	pages := route53.NewListResourceRecordSetsPaginator(f.api, &route53.ListResourceRecordSetsInput{HostedZoneId: new("Z")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(f.t.Context())
		require.NoError(f.t, err)
		sets = append(sets, page.ResourceRecordSets...)
	}
	return sets[2:]
}

// names returns the listed names, without the zone's.
func (f fixture) names() string {
	var names []string
	for _, set := range f.list() {
		names = append(names, strings.TrimSuffix(*set.Name, ".z."))
	}
	return strings.Join(names, " ")
}

// answer returns an API error's code and message.
func answer(t *testing.T, err error) string {
	t.Helper()
	var api smithy.APIError
	require.ErrorAs(t, err, &api)
	return api.ErrorCode() + ": " + api.ErrorMessage()
}

// ruling is a set, and a part of the answer to its CREATE in an empty zone. "" means that it is accepted.
type ruling struct {
	set  RecordSet
	want string
}

func checkRulings(t *testing.T, rulings []ruling, zone ...ZoneOption) {
	t.Helper()
	for _, r := range rulings {
		sim := New(Options{})
		sim.AddHealthCheck("check")
		err := sim.Apply("me", sim.AddZone("z", append(zone, ID("Z"))...), Create(r.set))
		if r.want == "" {
			assert.NoError(t, err, Format(r.set))
		} else if assert.Error(t, err, Format(r.set)) {
			assert.Contains(t, answer(t, err), r.want)
		}
	}
}

func near(id string, place types.GeoProximityLocation) RecordSet {
	return with(a("n.z"), func(s *RecordSet) { s.SetIdentifier, s.GeoProximityLocation = &id, &place })
}
