package health

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// URL is what a check asks.
type URL = route53.CheckURL

const (
	longestURL  = 1024
	longestPath = 255
)

// reserved has the ranges that Route 53 refuses, beside the private, local and multicast ones: RFC 5735, 6598 and 5156.
var reserved = func() (prefixes []netip.Prefix) {
	for text := range strings.FieldsSeq("0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 " +
		"198.18.0.0/15 " +
		"198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 2001::/23 2001:db8::/32 2002::/16") {
		prefixes = append(prefixes, netip.MustParsePrefix(text))
	}
	return prefixes
}()

var (
	hostShape = regexp.MustCompile(`^([a-z0-9_-]+\.)+[a-z][a-z0-9-]*$`)
	// insideOnly matches the names that resolve only in a cluster or a VPC, or only to private addresses.
	insideOnly = regexp.MustCompile(`^[^.]+$|\.(localhost|local|localdomain|internal|svc|home\.arpa)$|^(dualstack\.)?internal-[^.]+\.[^.]+\.elb\.amazonaws\.com(\.cn)?$`)
)

// IsOff reports whether a setting asks for no check.
func IsOff(text string) bool {
	return slices.Contains([]string{"off", "false", "none"}, strings.ToLower(strings.TrimSpace(text)))
}

// ParseURL reads a URL as people type it, or says why Route 53 could not check it.
// The error does not repeat the text, which may hold a password.
func ParseURL(text string) (URL, error) {
	const example = "write it like https://lb.example.com/healthz or tcp://lb.example.com:443"
	text = strings.TrimSpace(text)
	if len(text) > longestURL {
		return URL{}, fmt.Errorf("it is longer than %d characters", longestURL)
	}
	parsed, err := url.Parse(text)
	switch {
	case err != nil || !slices.Contains([]string{"http", "https", "tcp"}, parsed.Scheme) || parsed.Hostname() == "":
		return URL{}, errors.New("it is not an http, https or tcp URL; " + example)
	case parsed.User != nil:
		return URL{}, errors.New("it has a user or password, which Route 53 cannot send; use a path that needs none")
	case parsed.Fragment != "":
		return URL{}, errors.New("it has a #fragment, which is never sent; remove it")
	}
	u := URL{
		Scheme: parsed.Scheme, Port: route53.DefaultPort(parsed.Scheme),
		Path: strings.ReplaceAll(parsed.RequestURI(), " ", "%20"),
	}
	if parsed.Port() != "" || u.Port == 0 {
		port, err := strconv.ParseUint(parsed.Port(), 10, 16)
		u.Port = int32(port)
		if err != nil || port == 0 {
			return URL{}, errors.New("it needs a port from 1 to 65535; " + example)
		}
	}
	switch {
	case u.Scheme == "tcp" && u.Path != "/":
		return URL{}, errors.New("a tcp check has no path; remove it, or use http or https")
	case u.Scheme == "tcp":
		u.Path = ""
	case len(u.Path) > longestPath || strings.ContainsFunc(u.Path, func(r rune) bool { return r > '~' || strings.ContainsRune(`"<>`, r) }):
		return URL{}, fmt.Errorf("its path and query must be at most %d ASCII characters, with no quotes; "+
			"shorten or percent-encode them", longestPath)
	}
	u.Host, err = publicHost(parsed.Hostname())
	return u, err
}

func publicHost(host string) (string, error) {
	const fix = "Route 53 checks from the internet, so use a public one, " +
		"or make a check of a CloudWatch alarm and name it in webhook-aws-health-check-id"
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap().WithZone("")
		if !ip.IsGlobalUnicast() || ip.IsPrivate() ||
			slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(ip) }) {
			return "", fmt.Errorf("%s is a private or reserved address; %s", ip, fix)
		}
		return ip.String(), nil
	}
	name, err := record.ParseName(host)
	switch {
	case err == nil && insideOnly.MatchString(name):
		return "", fmt.Errorf("%q is a private name; %s", name, fix)
	case err != nil || !hostShape.MatchString(name):
		return "", errors.New("its host is neither a domain name nor an IP address")
	}
	return name, nil
}
