package route53sim

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type config = types.HealthCheckConfig

func https(host string) config {
	return config{Type: types.HealthCheckTypeHttps, FullyQualifiedDomainName: &host, ResourcePath: new("/healthz?a=<b>&c")}
}

func (f fixture) create(reference string, c config) (string, error) {
	out, err := f.CreateHealthCheck(f.t.Context(), &route53.CreateHealthCheckInput{CallerReference: &reference, HealthCheckConfig: &c})
	if err != nil {
		return "", err
	}
	return *out.HealthCheck.Id, nil
}

func (f fixture) mustCreate(reference string, c config) string {
	f.t.Helper()
	id, err := f.create(reference, c)
	require.NoError(f.t, err)
	return id
}

func (f fixture) deleteCheck(id string) error {
	_, err := f.DeleteHealthCheck(f.t.Context(), &route53.DeleteHealthCheckInput{HealthCheckId: &id})
	return err
}

func (f fixture) tag(id string, remove []string, add ...types.Tag) error {
	_, err := f.ChangeTagsForResource(f.t.Context(), &route53.ChangeTagsForResourceInput{
		ResourceType: types.TagResourceTypeHealthcheck, ResourceId: &id, AddTags: add, RemoveTagKeys: remove,
	})
	return err
}

func (f fixture) listChecks() (ids []string) {
	for pages := route53.NewListHealthChecksPaginator(f.api, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(f.t.Context())
		require.NoError(f.t, err)
		for _, c := range page.HealthChecks {
			ids = append(ids, *c.Id)
		}
	}
	return ids
}

func TestACheckIsReadBackWithItsDefaults(t *testing.T) {
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		want := https("a.test")
		want.Regions = []types.HealthCheckRegion{"us-east-1", "us-west-1", "eu-west-1"}
		id := f.mustCreate("ref", want)
		want.Port, want.RequestInterval, want.FailureThreshold, want.EndpointType = new(int32(443)), new(int32(30)), new(int32(3)), "PUBLIC"
		want.EnableSNI, want.Inverted, want.Disabled, want.MeasureLatency = new(true), new(false), new(false), new(false)

		got, err := f.GetHealthCheck(t.Context(), &route53.GetHealthCheckInput{HealthCheckId: &id})
		require.NoError(t, err)
		assert.Equal(t, &types.HealthCheck{Id: &id, CallerReference: new("ref"), HealthCheckConfig: &want, HealthCheckVersion: new(int64(1))}, got.HealthCheck)
		assert.Equal(t, want, f.HealthChecks()[0].Config)
	})
}

func TestACallerReferenceIsUsedOnce(t *testing.T) {
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		id := f.mustCreate("ref", https("a.test"))
		assert.Equal(t, id, f.mustCreate("ref", https("a.test")))
		assert.NotEqual(t, id, f.mustCreate("other", https("a.test")))
		_, err := f.create("ref", https("b.test"))
		assert.ErrorAs(t, err, new(*types.HealthCheckAlreadyExists))

		require.NoError(t, f.deleteCheck(id))
		_, err = f.create("ref", https("a.test"))
		assert.ErrorAs(t, err, new(*types.HealthCheckAlreadyExists))
		assert.ErrorContains(t, err, "StatusCode: 409")
		assert.ErrorAs(t, f.deleteCheck(id), new(*types.NoSuchHealthCheck))
		_, err = f.GetHealthCheck(t.Context(), &route53.GetHealthCheckInput{HealthCheckId: &id})
		assert.ErrorContains(t, err, "StatusCode: 404")
	})
}

func TestChecksThatAreRefused(t *testing.T) {
	f, host := inProcess(t, Options{}), new("a.test")
	refused := map[string]config{
		"FullyQualified": https(string(make([]byte, 256))),
		"is required":    {Type: "HTTP"},
		"A port":         {Type: "TCP", FullyQualifiedDomainName: host},
		"resource path":  {Type: "TCP", FullyQualifiedDomainName: host, Port: new(int32(1)), ResourcePath: new("/")},
		"'Port'":         {Type: "HTTP", FullyQualifiedDomainName: host, Port: new(int32(65536))},
		"Interval":       {Type: "HTTP", FullyQualifiedDomainName: host, RequestInterval: new(int32(20))},
		"Threshold":      {Type: "HTTP", FullyQualifiedDomainName: host, FailureThreshold: new(int32(11))},
		"SNI":            {Type: "HTTP", FullyQualifiedDomainName: host, EnableSNI: new(true)},
		"search string":  {Type: "HTTP_STR_MATCH", FullyQualifiedDomainName: host},
		"'IPAddress'":    {Type: "HTTP", IPAddress: host},
	}
	for _, ip := range []string{"10.0.0.1", "127.0.0.1", "100.64.0.1", "192.0.2.1", "224.0.0.1", "::1", "fd00::1", "::ffff:10.0.0.1"} {
		refused[ip+" is forbidden"] = config{Type: "HTTP", IPAddress: &ip}
	}
	for want, c := range refused {
		_, err := f.create("ref", c)
		assert.Regexp(t, "^InvalidInput: .*"+want, answer(t, err))
	}
	_, err := f.create(fmt.Sprintf("%065d", 0), https("a.test"))
	assert.ErrorContains(t, err, "CallerReference")
	assert.Empty(t, f.HealthChecks())
}

func TestChecksAreListedInPagesUpToTheQuota(t *testing.T) {
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		f.AddZone("other", Account("other", "neighbour"))
		neighbour := fixture{f.Sim, f.Client("neighbour"), t}
		theirs := neighbour.mustCreate("0", https("a.test"))
		f.AddHealthCheck("declared")
		f.HealthCheckQuota(5)
		ids := []string{"declared"}
		for i := range 4 {
			ids = append(ids, f.mustCreate(fmt.Sprint(i), https("a.test")))
		}
		_, err := f.create("one too many", https("a.test"))
		assert.ErrorAs(t, err, new(*types.TooManyHealthChecks))
		assert.Equal(t, ids[1], f.mustCreate("0", https("a.test")), "a retry needs no room")

		f.ShortPages(2)
		assert.ElementsMatch(t, ids, f.listChecks())
		assert.Equal(t, 3, f.Requests("me", OpListChecks))
		assert.ErrorAs(t, f.deleteCheck(theirs), new(*types.NoSuchHealthCheck))
		require.NoError(t, f.deleteCheck(ids[1]))
		f.mustCreate("one too many", https("a.test"))
	})
}

func TestACheckInUseCanBeDeleted(t *testing.T) {
	for _, c := range []struct {
		readings       Readings
		write, removes bool
	}{
		{Readings{}, false, true},
		{Readings{DeletedCheckBlocksDelete: true}, false, false},
		{Readings{DeletedCheckBlocksDelete: true, DeletedCheckAccepted: true}, true, true},
	} {
		f := inProcess(t, Options{Readings: c.readings})
		set := Checked(Weighted(a("n.z."), "1", 1), f.mustCreate("ref", https("a.test")))
		require.NoError(t, f.change(Create(set)))
		require.NoError(t, f.deleteCheck(*set.HealthCheckId))
		assert.Equal(t, []RecordSet{set}, f.DeletedHealthChecks()[0].InUse)
		assert.Equal(t, c.write, f.change(Upsert(set)) == nil, c.readings.Names())
		assert.Equal(t, c.removes, f.change(Delete(set)) == nil, c.readings.Names())
		assert.Error(t, f.change(Upsert(Checked(set, "never made"))))
	}
}

func TestTagsOfACheck(t *testing.T) {
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		id := f.mustCreate("ref", https("a.test"))
		var ten []types.Tag
		for i := range 10 {
			ten = append(ten, types.Tag{Key: new(fmt.Sprint(i)), Value: new("old")})
		}
		require.NoError(t, f.tag(id, nil, ten...))
		assert.ErrorContains(t, f.tag(id, nil, types.Tag{Key: new("Name")}), "more than 10 tags")
		require.NoError(t, f.tag(id, []string{"1", "2", "3", "4", "5", "6", "7", "8"}, types.Tag{Key: new("0"), Value: new("new")}))
		assert.Equal(t, map[string]string{"0": "new", "9": "old"}, f.HealthChecks()[0].Tags)
		assert.ErrorAs(t, f.tag("absent", nil, ten[0]), new(*types.NoSuchHealthCheck))
	})
}

func TestFaultsReachChecks(t *testing.T) {
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		for _, fault := range []Fault{{Err: ErrUnavailable}, {LoseReply: true}, {Hold: true}} {
			f.Inject(Match{Op: OpCreateCheck, Times: 1}, fault)
			_, err := f.create(fmt.Sprint(fault.LoseReply, fault.Hold), https("a.test"))
			require.Error(t, err)
		}
		assert.Len(t, f.listChecks(), 1)
		f.LandLateWrites()
		assert.Len(t, f.listChecks(), 2)
		f.LagReads(1)
		assert.Equal(t, []string{f.HealthChecks()[0].ID}, f.listChecks())
	})
}

func TestChecksHaveRateLimitsOfTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inProcess(t, Options{RateLimits: true})
		for i := range 100 { // 10 a second, for 9.9 s: the burst, and 4 more
			_, _ = f.create(fmt.Sprint(i), https("a.test"))
			time.Sleep(100 * time.Millisecond)
		}
		assert.Len(t, f.HealthChecks(), 54)
		for _, c := range f.HealthChecks()[:20] {
			_ = f.deleteCheck(c.ID)
		}
		assert.Len(t, f.DeletedHealthChecks(), 15)
		assert.Equal(t, 5, f.Throttled("me", OpDeleteCheck))
	})
}

func TestIAMResourcesOfChecks(t *testing.T) {
	f := inProcess(t, Options{})
	id := f.mustCreate("ref", https("a.test"))
	iam := f.EnforceIAM()
	assert.ErrorContains(t, f.deleteCheck(id), "route53:DeleteHealthCheck on resource: arn:aws:route53:::healthcheck/"+id)
	require.NoError(t, iam.Attach("me", `{"Effect": "Allow", "Action": "route53:*", "Resource": "arn:aws:route53:::healthcheck/*"}`))
	assert.NoError(t, f.tag(id, []string{"key"}))
	assert.NoError(t, f.deleteCheck(id))
	_, err := f.create("other", https("a.test"))
	assert.ErrorContains(t, err, "route53:CreateHealthCheck on resource: *")
}
