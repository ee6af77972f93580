package route53

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/require"
)

const usualPage = `<?xml version="1.0"?>
<ListResourceRecordSetsResponse xmlns="https://route53.amazonaws.com/doc/2013-04-01/"><ResourceRecordSets>
 <ResourceRecordSet><Name>\052.example.com.</Name><Type>TXT</Type><SetIdentifier> a&amp;b </SetIdentifier><Weight>0</Weight><TTL>300</TTL>
  <ResourceRecords><ResourceRecord><Value>&quot;a;&lt;b&gt;&#34; "c"</Value></ResourceRecord><ResourceRecord><Value>"&apos;"</Value></ResourceRecord></ResourceRecords>
  <HealthCheckId>h</HealthCheckId></ResourceRecordSet>
 <ResourceRecordSet><Name>b.example.com.</Name><Type>A</Type><SetIdentifier>x</SetIdentifier><Region>us-east-1</Region>
  <AliasTarget><HostedZoneId>Z1</HostedZoneId><DNSName>lb.test.</DNSName><EvaluateTargetHealth>true</EvaluateTargetHealth></AliasTarget></ResourceRecordSet>
 <ResourceRecordSet><Name>c.example.com.</Name><Type>A</Type><Failover>PRIMARY</Failover><MultiValueAnswer>false</MultiValueAnswer><ResourceRecords></ResourceRecords></ResourceRecordSet>
</ResourceRecordSets><IsTruncated>true</IsTruncated><NextRecordName>d.example.com.</NextRecordName><NextRecordType>A</NextRecordType><MaxItems>3</MaxItems></ListResourceRecordSetsResponse>`

// listFrom has the SDK read a body. It opens no connection.
func listFrom(t *testing.T, body io.Reader, options ...func(*sdk.Options)) (*sdk.ListResourceRecordSetsOutput, error) {
	client := sdk.New(sdk.Options{
		Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1"), Retryer: aws.NopRetryer{}, Credentials: aws.AnonymousCredentials{},
		HTTPClient: smithyhttp.ClientDoFunc(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, ContentLength: -1, Body: io.NopCloser(body)}, nil
		}),
	})
	out, err := client.ListResourceRecordSets(t.Context(), &sdk.ListResourceRecordSetsInput{HostedZoneId: aws.String("Z")}, options...)
	if err == nil {
		out.ResultMetadata = sdk.ListResourceRecordSetsOutput{}.ResultMetadata
	}
	return out, err
}

func TestAUsualPageIsReadQuickly(t *testing.T) {
	allocations := func(options ...func(*sdk.Options)) float64 {
		start, end := strings.Index(usualPage, "<ResourceRecordSet>"), strings.Index(usualPage, "</ResourceRecordSets>")
		page := usualPage[:start] + strings.Repeat(usualPage[start:end], 100) + usualPage[end:]
		return testing.AllocsPerRun(1, func() {
			out, err := listFrom(t, strings.NewReader(page), options...)
			require.NoError(t, err)
			require.Len(t, out.ResourceRecordSets, 300)
		})
	}
	require.Less(t, allocations(quickPages), allocations()/3)
}

func TestAPageThatBreaksOffIsAnError(t *testing.T) {
	_, err := listFrom(t, io.MultiReader(strings.NewReader(usualPage), iotest.ErrReader(errors.New("reset"))), quickPages)
	require.ErrorContains(t, err, "reset")
}

// FuzzQuickPages demands that any body gives what the SDK alone makes of it.
func FuzzQuickPages(f *testing.F) {
	for old, others := range map[string][]string{
		"lb.test.":              {"lb.test.", "", " ", "é", "\xff", "a\r\nb", "&#10;", "&#x22;", "&", "&;", "]]>", "<![CDATA[a]]>", "a<!-- -->b", "<a/>"},
		"300":                   {"+3", " 3", "x", "99999999999999999999"},
		">true<":                {">1<", ">True<", ">no<"},
		"<TTL>":                 {"<GeoLocation><CountryCode>DE</CountryCode></GeoLocation><TTL>", "<Weight>1</Weight><TTL>", "<Unknown/><TTL>", "<ttl>", `<TTL a="b">`},
		"<HealthCheckId>":       {"<TrafficPolicyInstanceId>p</TrafficPolicyInstanceId><HealthCheckId>"},
		"<DNSName>":             {"<HostedZoneId>Z2</HostedZoneId><DNSName>"},
		"<IsTruncated>":         {"<ResourceRecordSets></ResourceRecordSets><IsTruncated>", "<<IsTruncated>"},
		"<ResourceRecordSets>":  {"<Marker/><ResourceRecordSets>", "<ResourceRecordSets></ResourceRecordSets><Other>"},
		`<?xml version="1.0"?>`: {"", `<?xml version="1.0" encoding="latin1"?>`, "<!--"},
	} {
		for _, other := range others {
			f.Add([]byte(strings.Replace(usualPage, old, other, 1)))
		}
	}
	for end := 0; end < len(usualPage); end += 7 {
		f.Add([]byte(usualPage[:end]))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		want, wantErr := listFrom(t, bytes.NewReader(body))
		got, err := listFrom(t, bytes.NewReader(body), quickPages)
		require.Equal(t, wantErr == nil, err == nil, "the SDK: %v; we: %v", wantErr, err)
		require.Equal(t, want, got)
	})
}
