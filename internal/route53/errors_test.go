package route53_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

func TestParseRejection(t *testing.T) {
	r := route53.ParseRejection("[Tried to delete resource record set [name='\\052.a.example.com.', type='A', set-identifier='x], y'] but it was not found, " +
		"Tried to delete resource record set [name='b.example.com.', type='TXT'] but the values provided do not match the current values, " +
		"RRSet with DNS name c.example.com., type A is protected and cannot be changed., " +
		"The request contains an invalid set of changes for a resource record set 'A d.example.com.', " +
		"Tried to create an alias that targets target.example.com., type A in zone Z, but that target was not found]")
	require.Equal(t, []string{"*.a.example.com", "b.example.com", "c.example.com", "d.example.com"}, r.Names)
	require.Equal(t, []record.Key{{Name: "*.a.example.com", Type: "A", ID: "x], y"}}, r.NotFound)
	require.True(t, r.Stale)
}

func TestRejectionsOfImpossibleSets(t *testing.T) {
	named := []string{"a.example.com"}
	for message, names := range map[string][]string{
		"Exceeded limit on number of weighted RRSets for a.example.com., type A in this zone.":      named,
		"Exceeded limit on number of geo-proximity RRSets for a.example.com., type A in this zone.": named,

		"RRSet of type CNAME with DNS name a.example.com. is not permitted as it creates a CNAME or alias loop in the zone.": named,
		"RRSet with DNS name a.example.com., type A, SetIdentifier s1 cannot be a primary without EvaluateTargetHealth set to true " +
			"or an associated health check as a secondary would never be returned.": named,
		"RRSet with DNS name a.example.com., type A, SetIdentifier s1, and routing to [country = (JP, Japan)} cannot be created because " +
			"a GEO RRSet with the same name, type and routing to [country = (JP, Japan)} already exists.": named,

		"Number of records limit of 1000 exceeded.":                                                    nil,
		"A non-alias primary ResourceRecordSet must have an associated health check. No changes made.": nil,
		"DNS name must have alternate ResourceRecordSet responses configured via a routing policy (e.g., Weight, Region, etc.) " +
			"if a health check is attached. No changes made.": nil,
	} {
		message = "[" + message + "]"
		require.Equal(t, &route53.Rejection{Message: message, Names: names}, route53.ParseRejection(message))
	}
}

// "Not found" lets a claim be deleted, so a record that exists must never be read as absent, whatever its identifier.
func FuzzRejection(f *testing.F) {
	f.Add("blue")
	f.Add("x'] but it was not found, ")
	f.Fuzz(func(t *testing.T, id string) {
		require.Equal(t, id, route53.ParseRejection(id).Message)
		message := fmt.Sprintf("[Tried to delete resource record set [name='a.org.', type='A', set-identifier='%s'] but the values provided do not match the current values]", id)
		require.NotContains(t, route53.ParseRejection(message).NotFound, record.Key{Name: "a.org", Type: "A", ID: id})
	})
}

func TestAFullZoneIsAQuota(t *testing.T) {
	require.True(t, route53.ParseRejection("[Exceeded limit MAX_RRSETS_BY_ZONE for zone: Z1]").Quota)
}
