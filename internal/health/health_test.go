package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
)

func TestURLsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		" HTTPS://LB.Example.com.:443 ":       "https://lb.example.com/",
		"http://lb.example.com:8080/Up?x=a b": "http://lb.example.com:8080/Up?x=a%20b",
		"http://lb.example.com/größe":         "http://lb.example.com/gr%C3%B6%C3%9Fe",
		"https://bücher.example/":             "https://xn--bcher-kva.example/",
		"tcp://lb.example.com:443/":           "tcp://lb.example.com:443",
		"tcp://[2600:1F18:0::1]:22":           "tcp://[2600:1f18::1]:22",
		"https://[2600:1f18::1]":              "https://[2600:1f18::1]/",
		"http://[::ffff:52.1.2.3]":            "http://52.1.2.3/",
		"https://internal-tools.example.com":  "https://internal-tools.example.com/",
	} {
		url, err := health.ParseURL(typed)
		require.NoError(t, err, typed)
		require.Equal(t, want, url.String())
		again, err := health.ParseURL(want)
		require.NoError(t, err)
		require.Equal(t, url, again)
	}
}

func TestURLsThatCannotWork(t *testing.T) {
	for reason, urls := range map[string][]string{
		"not an http, https or tcp URL": {"", "lb.example.com", "lb.example.com:443", "ftp://lb.example.com", `"https://lb.example.com"`, "https://", "https://lb.example.com/\n/x"},
		"private or reserved address": {"http://10.1.2.3", "http://127.0.0.1", "http://169.254.1.1", "http://100.64.0.1", "http://192.0.2.1",
			"http://[::1]", "http://[fd00::1]", "http://[::ffff:10.0.0.1]", "http://[fe80::1%25eth0]", "http://224.0.0.1", "http://0.0.0.0"},
		"private name": {"http://localhost", "http://app", "http://app.shop.svc", "http://app.shop.svc.cluster.local", "http://ip-10-0-0-1.ec2.internal",
			"http://internal-lb-1.us-east-1.elb.amazonaws.com"},
		"neither a domain name nor": {"http://*.example.com", "http://10.1", "http://a..example.com"},
		"user or password":          {"https://me:secret@lb.example.com"},
		"#fragment":                 {"https://lb.example.com/#up"},
		"needs a port":              {"tcp://lb.example.com", "http://lb.example.com:0", "http://lb.example.com:65536"},
		"has no path":               {"tcp://lb.example.com:1/up"},
		"at most 255":               {"http://lb.example.com/" + strings.Repeat("x", 255), `http://lb.example.com/?"`},
		"longer than 1024":          {strings.Repeat("x", 1<<20)},
	} {
		for _, url := range urls {
			_, err := health.ParseURL(url)
			require.ErrorContains(t, err, reason, url[:min(len(url), 80)])
			require.NotContains(t, err.Error(), "secret")
		}
	}
}

// Checks outlive the release that made them, so this text must stay readable.
func TestTheReferenceOfACheck(t *testing.T) {
	url, err := health.ParseURL("https://lb.example.com/healthz")
	require.NoError(t, err)
	made := time.Unix(1_800_000_000, 0)
	text := health.Maker{Owner: "blue", Cluster: "eu"}.NewReference(url, made, 0.5)
	require.Equal(t, "edr53-2p3nd260s039-9k18550qls-seoc8gko-q691sqm8-1lkjkg0-g00000", text)
	require.LessOrEqual(t, len(text), 64)

	ref, ok := health.ParseReference(text)
	require.True(t, ok)
	require.True(t, ref.Made.Equal(made))
	require.True(t, ref.IsOf("blue", "eu") && ref.IsOfOwner("blue"))
	require.False(t, ref.IsOf("blue", "") || ref.IsOf("Blue", "eu") || ref.IsOfOwner("green"))

	_, ok = health.ParseReference(health.Maker{}.NewReference(url, made, 0))
	require.True(t, ok)
	_, ok = health.ParseReference("terraform-20261225")
	require.False(t, ok)
}
