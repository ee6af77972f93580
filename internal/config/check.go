package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// OwnershipRules returns the rules of a sidecar.
func (c *Serve) OwnershipRules() (plan.Rules, error) {
	rules, err := c.Rules()
	if err != nil {
		return rules, err
	}
	rules.Owner = c.TXTOwnerID
	rules.Cluster = c.ClusterID
	rules.Plain = c.Registry != "txt"
	rules.Adopt = c.Adopt
	rules.Policy = c.Policy
	rules.DeleteGrace = c.DeleteGrace
	rules.TakeOverFrom = slices.Clone(c.TakeOverFrom)
	if c.MigrateFromTXTOwner != "" {
		rules.TakeOverFrom = append(rules.TakeOverFrom, c.MigrateFromTXTOwner)
	}
	if rules.Plain {
		if c.Adopt != plan.AdoptNever || len(rules.TakeOverFrom) > 0 || c.DeleteGrace > 0 {
			err = fmt.Errorf("--adopt, --take-over-from and --delete-grace need claims, and --registry=%s has none; "+
				"remove them", c.Registry)
		}
		return rules, err
	}
	return rules, cmp.Or(checkIdentity(rules), checkFormerOwners(rules.TakeOverFrom))
}

// CheckSharedOwner refuses the owner id "default" where nothing tells this
// cluster from others. In Kubernetes the automatic id does.
func (c *Serve) CheckSharedOwner(inKubernetes bool) error {
	if c.Registry != "txt" || c.TXTOwnerID != "default" || c.ClusterID != "" || inKubernetes {
		return nil
	}
	return errors.New("the owner id \"default\" is shared by every cluster that never chose one, " +
		"and they delete each other's records; " +
		"set --cluster-id, or choose another --txt-owner-id and set --take-over-from=default")
}

func checkIdentity(rules plan.Rules) error {
	switch {
	case rules.Owner == "":
		return errors.New("--txt-owner-id is required; give the same value as to the controller, " +
			"whose default is \"default\"")
	case rules.Cluster == claim.Pending:
		return fmt.Errorf("--cluster-id=%s is reserved; choose another", claim.Pending)
	}
	self := claim.Claim{Owner: rules.Owner, Cluster: rules.Cluster}
	if slices.Contains(rules.TakeOverFrom, self.FullOwner()) {
		return fmt.Errorf("--take-over-from=%s names this sidecar itself; name the owner that holds the records now",
			self.FullOwner())
	}
	if err := claim.CheckID(rules.Owner); err != nil {
		return fmt.Errorf("--txt-owner-id: %w", err)
	}
	if err := claim.CheckID(rules.Cluster); rules.Cluster != "" && err != nil {
		return fmt.Errorf("--cluster-id: %w", err)
	}
	self.Revision = "revision"
	_, err := rules.Codec.Format(self)
	return err
}

// Weight returns --cluster-weight, or nil if it is not set.
func (c *Serve) Weight() (*int64, error) {
	if c.ClusterWeight == "" {
		return nil, nil
	}
	weight, err := strconv.ParseInt(c.ClusterWeight, 10, 64)
	switch {
	case err != nil || weight < 0 || weight > 255:
		return nil, fmt.Errorf("--cluster-weight is %q; it must be a whole number from 0 to 255", c.ClusterWeight)
	case c.TXTOwnerID == "" && c.ClusterID == "":
		return nil, errors.New("--cluster-weight needs a set identifier; set --cluster-id")
	}
	return &weight, nil
}

// CheckLimits checks the flags that are numbers, addresses or names in Kubernetes.
func (c *Serve) CheckLimits() error {
	for _, address := range [][2]string{{"listen-address", c.ListenAddress}, {"health-address", c.HealthAddress}} {
		if _, _, err := net.SplitHostPort(address[1]); err != nil {
			return fmt.Errorf("--%s is %q; write it like 127.0.0.1:8888", address[0], address[1])
		}
	}
	switch {
	case c.DeletionGuardNames < 0:
		return errors.New("--deletion-guard-names must not be negative; to turn the guard off, " +
			"set --deletion-guard-percent=100")
	case c.DeletionGuardPercent < 0 || c.DeletionGuardPercent > 100:
		return errors.New("--deletion-guard-percent must be from 0 to 100")
	case c.RequestDeadline == 0 || c.ZoneRescanInterval == 0:
		return errors.New("--request-deadline and --zone-rescan-interval must be above zero, like 10s and 10m")
	case c.MaxBodySize < 1:
		return errors.New("--max-body-size must be above zero")
	}
	return c.checkNames()
}

// AliasZones returns --aws-alias-zone by suffix.
func (r Records) AliasZones() (map[string]string, error) {
	zones := map[string]string{}
	for _, entry := range r.AWSAliasZone {
		suffix, id, _ := strings.Cut(entry, "=")
		typed := strings.TrimSpace(strings.TrimLeft(suffix, "*. "))
		suffix, err := record.ParseName(typed)
		id = route53.TypedZoneID(id)
		if err != nil || !isDomain(typed) || !route53.ZoneIDPattern.MatchString(id) {
			return nil, fmt.Errorf("--aws-alias-zone is %q; write it like elb.sa-west-1.amazonaws.com=Z0123456789",
				entry)
		}
		zones[suffix] = id
	}
	return zones, nil
}

// Filter returns the filter of names. As in external-dns, a regex overrides the lists.
func (z Zones) Filter() (*endpoint.DomainFilter, error) {
	if err := z.checkIDsAndTags(); err != nil {
		return nil, err
	}
	if z.RegexDomainFilter == "" && z.RegexDomainExclusion == "" {
		for _, domain := range slices.Concat(z.DomainFilter, z.ExcludeDomains) {
			if !isDomain(strings.TrimPrefix(domain, ".")) {
				return nil, fmt.Errorf("%q in --domain-filter or --exclude-domains is not a domain; write it like "+
					"example.com, which includes the names below it, with no quotes or brackets", domain)
			}
		}
		return endpoint.NewDomainFilterWithExclusions(z.DomainFilter, z.ExcludeDomains), nil
	}
	include, includeErr := compileFilter("regex-domain-filter", z.RegexDomainFilter)
	exclude, excludeErr := compileFilter("regex-domain-exclusion", z.RegexDomainExclusion)
	if err := cmp.Or(includeErr, excludeErr); err != nil {
		return nil, err
	}
	return endpoint.NewRegexDomainFilter(include, exclude), nil
}

// LeftOutBy names the first filter that a zone does not pass, that of tags aside, or returns "".
func (z Zones) LeftOutBy(filter *endpoint.DomainFilter, zone record.Zone) string {
	hasID := func(id string) bool { return strings.HasSuffix(zone.ID, route53.TypedZoneID(id)) }
	switch {
	case !filter.Match(zone.Name) && (!z.AWSZoneMatchParent || !filter.MatchParent(zone.Name)):
		return z.nameFilterAgainst(zone.Name)
	case len(z.ZoneIDFilter) > 0 && !slices.ContainsFunc(z.ZoneIDFilter, hasID):
		return "zone-id-filter"
	case z.AWSZoneType != "" && zone.Private != (z.AWSZoneType == "private"):
		return "aws-zone-type"
	}
	return ""
}

// nameFilterAgainst says which of the filters of names refuses one.
func (z Zones) nameFilterAgainst(name string) string {
	switch excluded, _ := regexp.MatchString(z.RegexDomainExclusion, name); { // Filter has checked it
	case z.RegexDomainExclusion != "" && excluded:
		return "regex-domain-exclusion"
	case z.RegexDomainFilter != "":
		return "regex-domain-filter"
	case endpoint.NewDomainFilter(z.DomainFilter).Match(name):
		return "exclude-domains"
	}
	return "domain-filter"
}

// Filters returns the settings of which each entry should match a zone.
func (c *Serve) Filters() status.Filters {
	f := status.Filters{ZoneIDs: c.ZoneIDFilter}
	if c.RegexDomainFilter == "" && c.RegexDomainExclusion == "" {
		f.Domains = c.DomainFilter
	}
	return f
}

// AcceptsTags reports whether a zone with these tags has all that --aws-zone-tags asks for.
func (z Zones) AcceptsTags(tags map[string]string) bool {
	return !slices.ContainsFunc(z.AWSZoneTags, func(filter string) bool {
		key, want, _ := strings.Cut(filter, "=")
		value, tagged := tags[strings.TrimSpace(key)]
		want = strings.TrimSpace(want)
		return !tagged || want != "" && value != want
	})
}

// Access is an identity, and the zones that it alone is used for. With none, it is used for all the rest.
type Access struct {
	route53.Identity
	Only []string
}

// Accesses returns every identity to use.
func (a AWS) Accesses() ([]Access, error) {
	switch {
	case !(a.AWSRequestsPerSecond > 0 && a.AWSChangesPerSecond > 0):
		return nil, errors.New("--aws-requests-per-second and --aws-changes-per-second must be above zero")
	case min(a.AWSBatchChangeSize, a.AWSBatchChangeSizeBytes, a.AWSBatchChangeSizeValues) < 1:
		return nil, errors.New("--aws-batch-change-size, and its -bytes and -values, must be above zero")
	case a.AWSAPIRetries < 0:
		return nil, errors.New("--aws-api-retries must not be negative")
	}
	if err := route53.CheckRole(a.AWSAssumeRole); a.AWSAssumeRole != "" && err != nil {
		return nil, fmt.Errorf("--aws-assume-role: %w", err)
	}
	profiles := a.AWSProfile
	if len(profiles) == 0 {
		profiles = []string{""}
	}
	var all []Access
	for _, profile := range profiles {
		all = append(all, Access{Identity: route53.Identity{
			Profile: profile, Role: a.AWSAssumeRole, ExternalID: a.AWSAssumeRoleExternalID,
		}})
	}
	for _, entry := range a.AWSZoneRole {
		zone, role, _ := strings.Cut(entry, "=")
		zone, role = route53.ZoneID(zone), strings.TrimSpace(role)
		if err := route53.CheckRole(role); err != nil || !isDomain(zone) || strings.ContainsFunc(role, isStray) {
			return nil, fmt.Errorf("--aws-zone-role is %q; write it like "+
				"Z0123456789=arn:aws:iam::123456789012:role/dns", entry)
		}
		i := slices.IndexFunc(all, func(x Access) bool { return len(x.Only) > 0 && x.Role == role })
		if i < 0 {
			i = len(all)
			all = append(all, Access{Identity: route53.Identity{
				Profile: profiles[0], Role: role, ExternalID: a.AWSAssumeRoleExternalID,
			}})
		}
		all[i].Only = append(all[i].Only, zone)
	}
	return all, nil
}

// BatchLimit returns the size of a batch. Route 53's own limits cap the flags.
func (a AWS) BatchLimit() record.Size {
	return record.Size{
		Changes: min(a.AWSBatchChangeSize, record.MaxBatch.Changes),
		Values:  min(a.AWSBatchChangeSizeValues, record.MaxBatch.Values),
		Bytes:   min(a.AWSBatchChangeSizeBytes, record.MaxBatch.Bytes),
	}
}
