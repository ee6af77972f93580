package route53_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/route53"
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

	r = route53.ParseRejection("Number of records limit of 1000 exceeded.")
	require.Empty(t, r.Names)
	require.False(t, r.Stale)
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
