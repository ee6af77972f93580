package route53sim

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPageSizeHasADefaultAndACap(t *testing.T) {
	f := overHTTP(t, Options{})
	f.Put("Z", many(400, numbered)...)
	for want, asked := range map[int]*int32{100: nil, 300: new(int32(1000)), 7: new(int32(7))} {
		page, err := f.firstPage(asked)
		require.NoError(t, err)
		assert.Len(t, page.ResourceRecordSets, want)
		assert.Equal(t, f.Sets("Z")[want].Name, page.NextRecordName)
	}
	_, err := f.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: new("Z"), StartRecordType: "A"})
	assert.Contains(t, answer(t, err), "InvalidInput")
}

func TestPagingMissesNothingUnderAnyReadings(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "a-b", "A0", "*", "@", "0", "_", `a\056b`, `\134052`}
	for range 100 {
		f := inProcess(t, Options{Readings: RandomReadings(rng)})
		distinct := map[string]bool{}
		for range 40 {
			name, id := "z", fmt.Sprint(rng.IntN(3))
			for range 1 + rng.IntN(2) {
				name = parts[rng.IntN(len(parts))] + "." + name
			}
			f.Put("Z", Weighted(a(name), id, 1))
			distinct[name+id] = true
		}
		f.ShortPages(1 + rng.IntN(4))
		require.Len(t, f.list(), len(distinct))
		require.Equal(t, f.Sets("Z")[2:], f.list())
	}
}

func TestZonesTagsAndChanges(t *testing.T) {
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		ctx := t.Context()
		f.Put("Z", a("a.z"))
		tagged := f.AddZone("Corp.test", Private(), Tag("team", "dns"))
		for i := range 100 {
			f.AddZone(fmt.Sprint(i, ".test"))
		}
		created, err := f.CreateHostedZone(ctx, &route53.CreateHostedZoneInput{Name: new("new.test"), CallerReference: new("once")})
		require.NoError(t, err)
		_, err = f.CreateHostedZone(ctx, &route53.CreateHostedZoneInput{Name: new("new.test"), CallerReference: new("once")})
		assert.Contains(t, answer(t, err), "HostedZoneAlreadyExists")

		first, err := f.ListHostedZones(ctx, &route53.ListHostedZonesInput{})
		require.NoError(t, err)
		rest, err := f.ListHostedZones(ctx, &route53.ListHostedZonesInput{Marker: first.NextMarker})
		require.NoError(t, err)
		require.Len(t, first.HostedZones, 100)
		require.Len(t, rest.HostedZones, 3)
		assert.True(t, first.IsTruncated && !rest.IsTruncated)
		assert.Equal(t, "/hostedzone/Z", *first.HostedZones[0].Id)
		assert.EqualValues(t, 3, *first.HostedZones[0].ResourceRecordSetCount)
		assert.Equal(t, *created.HostedZone, rest.HostedZones[2])

		zone, err := f.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &tagged})
		require.NoError(t, err)
		assert.Equal(t, "corp.test.", *zone.HostedZone.Name)
		assert.True(t, zone.HostedZone.Config.PrivateZone)

		tags, err := f.ListTagsForResources(ctx, &route53.ListTagsForResourcesInput{ResourceType: "hostedzone", ResourceIds: []string{tagged, "Z"}})
		require.NoError(t, err)
		assert.Equal(t, []types.Tag{{Key: new("team"), Value: new("dns")}}, tags.ResourceTagSets[0].Tags)
		assert.Empty(t, tags.ResourceTagSets[1].Tags)
		for _, ids := range [][]string{{"/hostedzone/Z"}, slices.Repeat([]string{"Z"}, 11)} {
			_, err = f.ListTagsForResources(ctx, &route53.ListTagsForResourcesInput{ResourceType: "hostedzone", ResourceIds: ids})
			assert.Contains(t, answer(t, err), "InvalidInput")
		}

		change, err := f.GetChange(ctx, &route53.GetChangeInput{Id: created.ChangeInfo.Id})
		require.NoError(t, err)
		assert.Equal(t, types.ChangeStatusInsync, change.ChangeInfo.Status)
		_, err = f.GetChange(ctx, &route53.GetChangeInput{Id: new("C9")})
		assert.Equal(t, "NoSuchChange: Could not find resource with ID: C9", answer(t, err))

		f.RemoveZone("Z")
		assert.Equal(t, "NoSuchHostedZone: No hosted zone found with ID: Z", answer(t, f.change(Create(a("b.z")))))
	})
}

func TestAnAssumedRoleSeesItsOwnAccount(t *testing.T) {
	const role = "arn:aws:iam::222222222222:role/dns"
	sim := New(Options{})
	sim.AddZone("home")
	sim.AddZone("z", ID("Z"), Account("other", role))
	server := httptest.NewServer(sim.HandlerFor("sidecar"))
	defer server.Close()
	keys := credentials.NewStaticCredentialsProvider("key", "dummy", "")
	assumed := stscreds.NewAssumeRoleProvider(sts.New(sts.Options{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: keys}), role)
	home, other := fixture{sim, sdk(server.URL, keys), t}, fixture{sim, sdk(server.URL, assumed), t}

	assert.Contains(t, answer(t, home.change(Create(a("a.z")))), "AccessDenied")
	require.NoError(t, other.change(Create(a("a.z"))))
	assert.Equal(t, "sidecar", sim.Batches()[0].Actor)
	assert.Equal(t, role, sim.Batches()[1].Actor)
	zones, err := other.ListHostedZones(t.Context(), &route53.ListHostedZonesInput{})
	require.NoError(t, err)
	require.Len(t, zones.HostedZones, 1)
	assert.Equal(t, "z.", *zones.HostedZones[0].Name)

	sim.Inject(Match{Op: OpAssumeRole}, Fault{Err: ErrAccessDenied})
	_, err = assumed.Retrieve(t.Context())
	assert.Contains(t, answer(t, err), "AccessDenied")
}
