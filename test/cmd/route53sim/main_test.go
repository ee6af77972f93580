package main

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func parse(t *testing.T, args string) (f flags) {
	_, err := kong.Must(&f).Parse(strings.Fields(args))
	require.NoError(t, err)
	return f
}

// messages passes on each write.
type messages chan string

func (m messages) Write(p []byte) (int, error) {
	m <- string(p)
	return len(p), nil
}

func TestServesLogsAndDumps(t *testing.T) {
	f := parse(t, "--listen=127.0.0.1:0 --zone=example.com --private-zone=corp.test --deny=corp.test --lose-replies=1")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out, done := make(messages, 16), make(chan error, 1)
	go func() { done <- run(ctx, f, out); close(out) }()

	url := regexp.MustCompile(`http://[0-9.:]+`).FindString(<-out)
	require.NotEmpty(t, url)
	assert.Equal(t, "# ZSIM000001 example.com. public\n", <-out)
	assert.Equal(t, "# ZSIM000002 corp.test. private\n", <-out)
	assert.Contains(t, <-out, "export AWS_ENDPOINT_URL="+url+" ")

	client := route53.New(route53.Options{
		Region: "us-east-1", BaseEndpoint: &url, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("local", "dummy", ""),
	})
	_, err := client.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: new("ZSIM000001"),
		ChangeBatch:  &types.ChangeBatch{Changes: []types.Change{route53sim.Create(route53sim.Set("app.example.com", "A", 60, "192.0.2.1"))}},
	})
	require.Error(t, err)
	assert.Contains(t, <-out, "local in ZSIM000001, reply lost: applied\n  CREATE app.example.com A 60 192.0.2.1\n")
	_, err = client.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: new("ZSIM000002")})
	require.ErrorContains(t, err, "AccessDenied")

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/zones", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Contains(t, string(body), "app.example.com. A 60 192.0.2.1\n# ZSIM000002")

	stop()
	assert.NoError(t, <-done)
}

func TestAnswersDNS(t *testing.T) {
	f := parse(t, "--listen=127.0.0.1:0 --dns-listen=127.0.0.1:0")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out, done := make(messages, 16), make(chan error, 1)
	go func() { done <- run(ctx, f, out); close(out) }()
	<-out
	address := regexp.MustCompile(`127\S+`).FindString(<-out)
	require.NotEmpty(t, address)
	reply, err := dns.ExchangeContext(ctx, new(dns.Msg).SetQuestion("example.com.", dns.TypeNS), address)
	require.NoError(t, err)
	assert.Len(t, reply.Answer, 2)
	stop()
	assert.NoError(t, <-done)
}

func TestHealthFromFlags(t *testing.T) {
	sim, err := parse(t, "--alias-target=a.test=192.0.2.1 --alias-target=b.test=192.0.2.2,192.0.2.3 --unhealthy-target=A.test. --unhealthy-check=down").simulator()
	require.NoError(t, err)
	sim.Put(sim.Zones()[0].ID,
		route53sim.Weighted(route53sim.Alias("example.com", "A", "a.test", "ZLB", true), "a", 100),
		route53sim.Weighted(route53sim.Alias("example.com", "A", "b.test", "ZLB", true), "b", 0),
		route53sim.Checked(route53sim.Weighted(route53sim.Alias("example.com", "A", "a.test", "ZLB", false), "c", 100), "down"))
	assert.Equal(t, []string{"192.0.2.2", "192.0.2.3"}, sim.Resolve("example.com", "A"))
}

func TestMaxErrors(t *testing.T) {
	sim, err := parse(t, "--max-errors=2").simulator()
	require.NoError(t, err)
	var deletes []types.Change
	for _, label := range []string{"a", "b", "c"} {
		deletes = append(deletes, route53sim.Delete(route53sim.Set(label+".example.com", "A", 60, "192.0.2.1")))
	}
	err = sim.Apply("me", sim.Zones()[0].ID, deletes...)
	require.Error(t, err)
	assert.Equal(t, 2, strings.Count(err.Error(), "it was not found"))
}

func TestBadFlagsNameTheFix(t *testing.T) {
	for args, fix := range map[string]string{
		"--zone=a..b":               "such as example.com",
		"--deny=other.test":         "add it with --zone",
		"--reading=Nonsense":        "choose from EscapesSortAsText",
		"--dns-listen=localhost":    "loopback",
		"--host=a.test=a.test:80":   "loopback",
		"--host=a.test=127.0.0.1:1": "add --probe-every",
		"--alias-target=lb.test=lb": "give a list such as",
		"--late-by=0s":              "above zero",
		"--listen=127.0.0.1":        "with --listen",
	} {
		assert.ErrorContains(t, run(t.Context(), parse(t, "--listen=127.0.0.1:0 "+args), io.Discard), fix, args)
	}
}
