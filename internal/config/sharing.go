package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
)

// TakeOverNamespaces returns --take-over-annotation: nil for all, and otherwise the namespaces, which may be none.
func (s Sharing) TakeOverNamespaces() (map[string]bool, error) {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(s.TakeOverAnnotation, " "), ",", " ")))
	namespaces := map[string]bool{}
	for _, word := range words {
		all, off := word == "all" || word == "true", isOff(word)
		switch {
		case (all || off) && len(words) > 1:
			return nil, fmt.Errorf("--take-over-annotation has %s beside other words; give all, off, "+
				"or only namespaces", word)
		case all:
			return nil, nil
		case off:
		case len(validation.IsDNS1123Label(word)) > 0:
			return nil, fmt.Errorf("%q in --take-over-annotation is not all, off or a namespace; %s", word, unquote)
		default:
			namespaces[word] = true
		}
	}
	if len(words) == 0 {
		return nil, errors.New("--take-over-annotation is empty; give all, off, or namespaces")
	}
	return namespaces, nil
}

// HealthChecks returns the keeper's options, as far as the flags give them.
func (c *Serve) HealthChecks() (health.Options, error) {
	opts := health.Options{
		Maker: health.Maker{Owner: c.TXTOwnerID, Cluster: c.ClusterID, Scope: c.scope()},
		On:    c.ClusterHealthCheck != "" || c.HealthCheckAnnotationLimit > 0,
		Limit: c.HealthCheckAnnotationLimit, Interval: c.ZoneRescanInterval, DryRun: c.DryRun,
	}
	if c.ClusterHealthCheck != "" && !health.IsOff(c.ClusterHealthCheck) {
		url, err := health.ParseURL(c.ClusterHealthCheck)
		if err != nil {
			return opts, fmt.Errorf("--cluster-health-check cannot work: %w", err)
		}
		opts.ClusterURL = &url
	}
	switch {
	case opts.Limit < 0:
		return opts, errors.New("--health-check-annotation-limit must not be negative; " +
			"with 0 the annotation is ignored")
	case opts.On && c.ClusterID == "" && slices.Contains([]string{"", "default"}, c.TXTOwnerID):
		return opts, errors.New("a managed health check carries the id of its cluster; set --cluster-id")
	}
	return opts, nil
}

// scope spells the zone filters, in whatever order and case they were typed. References of health checks hold its hash.
func (z Zones) scope() string {
	var lines []string
	for _, list := range [][]string{
		z.DomainFilter, z.ExcludeDomains, {z.RegexDomainFilter}, {z.RegexDomainExclusion},
		z.ZoneIDFilter, {z.AWSZoneType}, z.AWSZoneTags,
	} {
		words := strings.Fields(strings.ToLower(strings.Join(list, " ")))
		slices.Sort(words)
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "\n")
}
