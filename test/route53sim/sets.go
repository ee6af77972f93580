package route53sim

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// RecordSet is the SDK's record set.
type RecordSet = types.ResourceRecordSet

// Set builds a plain record set. Values are taken as given, so quote a TXT's.
func Set(name, typ string, ttl int64, values ...string) RecordSet {
	set := RecordSet{Name: &name, Type: types.RRType(typ), TTL: &ttl}
	for _, value := range values {
		set.ResourceRecords = append(set.ResourceRecords, types.ResourceRecord{Value: &value})
	}
	return set
}

// Alias builds an alias to target, which lies in the hosted zone targetZoneID.
func Alias(name, typ, target, targetZoneID string, evaluateHealth bool) RecordSet {
	return RecordSet{Name: &name, Type: types.RRType(typ), AliasTarget: &types.AliasTarget{
		DNSName: &target, HostedZoneId: &targetZoneID, EvaluateTargetHealth: evaluateHealth,
	}}
}

// Weighted makes set a member of a weighted group.
func Weighted(set RecordSet, id string, weight int64) RecordSet {
	set.SetIdentifier, set.Weight = &id, &weight
	return set
}

// Latency makes set a member of a latency group.
func Latency(set RecordSet, id, region string) RecordSet {
	set.SetIdentifier, set.Region = &id, types.ResourceRecordSetRegion(region)
	return set
}

// Failover makes set the PRIMARY or SECONDARY of a failover pair.
func Failover(set RecordSet, id, role string) RecordSet {
	set.SetIdentifier, set.Failover = &id, types.ResourceRecordSetFailover(role)
	return set
}

// Geo makes set the member of a geolocation group that serves a country.
func Geo(set RecordSet, id, country string) RecordSet {
	set.SetIdentifier, set.GeoLocation = &id, &types.GeoLocation{CountryCode: &country}
	return set
}

// MultiValue makes set a member of a multivalue group.
func MultiValue(set RecordSet, id string) RecordSet {
	set.SetIdentifier, set.MultiValueAnswer = &id, new(true)
	return set
}

// Checked attaches a health check to set.
func Checked(set RecordSet, healthCheckID string) RecordSet {
	set.HealthCheckId = &healthCheckID
	return set
}

// Create builds a CREATE.
func Create(set RecordSet) types.Change {
	return types.Change{Action: types.ChangeActionCreate, ResourceRecordSet: &set}
}

// Upsert builds an UPSERT.
func Upsert(set RecordSet) types.Change {
	return types.Change{Action: types.ChangeActionUpsert, ResourceRecordSet: &set}
}

// Delete builds a DELETE.
func Delete(set RecordSet) types.Change {
	return types.Change{Action: types.ChangeActionDelete, ResourceRecordSet: &set}
}

// Values returns a set's values, which an alias has none of.
func Values(set RecordSet) []string {
	var values []string
	for _, record := range set.ResourceRecords {
		values = append(values, aws.ToString(record.Value))
	}
	return values
}

// Format writes a set on one line, much as a zone file would.
func Format(set RecordSet) string {
	line := fmt.Sprintf("%s %s ", aws.ToString(set.Name), set.Type)
	if a := set.AliasTarget; a != nil {
		line += fmt.Sprintf("alias %s zone=%s evaluate-health=%t", aws.ToString(a.DNSName), aws.ToString(a.HostedZoneId), a.EvaluateTargetHealth)
	} else {
		line += fmt.Sprintf("%d %s", aws.ToInt64(set.TTL), strings.Join(Values(set), ", "))
	}
	if set.SetIdentifier != nil {
		line += " id=" + *set.SetIdentifier
	}
	for _, p := range policies(&set) {
		value, _ := json.Marshal(p.value) // strings and numbers only
		line += fmt.Sprintf(" %s=%s", p.name, value)
	}
	if set.HealthCheckId != nil {
		line += " health-check=" + *set.HealthCheckId
	}
	return line
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// clone copies a set deeply, so that no caller shares memory with a zone.
func clone(set *RecordSet) RecordSet {
	c := *set
	c.Name, c.SetIdentifier = copyOf(c.Name), copyOf(c.SetIdentifier)
	c.TTL, c.Weight, c.MultiValueAnswer = copyOf(c.TTL), copyOf(c.Weight), copyOf(c.MultiValueAnswer)
	c.HealthCheckId, c.TrafficPolicyInstanceId = copyOf(c.HealthCheckId), copyOf(c.TrafficPolicyInstanceId)
	c.ResourceRecords = nil
	for _, record := range set.ResourceRecords {
		c.ResourceRecords = append(c.ResourceRecords, types.ResourceRecord{Value: copyOf(record.Value)})
	}
	if a := c.AliasTarget; a != nil {
		c.AliasTarget = &types.AliasTarget{DNSName: copyOf(a.DNSName), HostedZoneId: copyOf(a.HostedZoneId), EvaluateTargetHealth: a.EvaluateTargetHealth}
	}
	if a := c.AZAffinity; a != nil {
		c.AZAffinity = &types.AZAffinity{LocationId: copyOf(a.LocationId), LocationType: a.LocationType}
	}
	if r := c.CidrRoutingConfig; r != nil {
		c.CidrRoutingConfig = &types.CidrRoutingConfig{CollectionId: copyOf(r.CollectionId), LocationName: copyOf(r.LocationName)}
	}
	if g := c.GeoLocation; g != nil {
		c.GeoLocation = &types.GeoLocation{ContinentCode: copyOf(g.ContinentCode), CountryCode: copyOf(g.CountryCode), SubdivisionCode: copyOf(g.SubdivisionCode)}
	}
	if g := c.GeoProximityLocation; g != nil {
		c.GeoProximityLocation = &types.GeoProximityLocation{AWSRegion: copyOf(g.AWSRegion), Bias: copyOf(g.Bias), LocalZoneGroup: copyOf(g.LocalZoneGroup)}
		if at := g.Coordinates; at != nil {
			c.GeoProximityLocation.Coordinates = &types.Coordinates{Latitude: copyOf(at.Latitude), Longitude: copyOf(at.Longitude)}
		}
	}
	return c
}

func cloneChanges(changes []types.Change) []types.Change {
	out := slices.Clone(changes)
	for i, c := range out {
		if c.ResourceRecordSet != nil {
			out[i].ResourceRecordSet = new(clone(c.ResourceRecordSet))
		}
	}
	return out
}

func holdsHosts(typ types.RRType) bool {
	return typ == types.RRTypeCname || typ == types.RRTypeMx || typ == types.RRTypeNs || typ == types.RRTypePtr || typ == types.RRTypeSrv
}

func sortValues(set *RecordSet) {
	slices.SortFunc(set.ResourceRecords, func(a, b types.ResourceRecord) int { return strings.Compare(*a.Value, *b.Value) })
}

// stored returns a copy of set as Route 53 would list it.
func (r Readings) stored(sent *RecordSet) *RecordSet {
	set := clone(sent)
	*set.Name = Canonical(*set.Name)
	if a := set.AliasTarget; a != nil {
		*a.DNSName = Canonical(*a.DNSName)
	}
	for _, record := range set.ResourceRecords {
		if r.FoldHostCase && holdsHosts(set.Type) {
			*record.Value = strings.ToLower(*record.Value)
		}
		if r.JoinTextStrings && (set.Type == types.RRTypeTxt || set.Type == types.RRTypeSpf) {
			*record.Value = joinStrings(*record.Value)
		}
		if r.CanonicalIPv6 && set.Type == types.RRTypeAaaa {
			if addr, err := netip.ParseAddr(*record.Value); err == nil {
				*record.Value = addr.String()
			}
		}
	}
	if r.SortValues {
		sortValues(&set)
	}
	return &set
}

// joinStrings drops the spaces between a value's quoted strings.
func joinStrings(value string) string {
	if !strings.Contains(value, `" `) {
		return value
	}
	var out []byte
	quoted, escaped := false, false
	for _, c := range []byte(value) {
		if c == '"' && !escaped {
			quoted = !quoted
		}
		escaped = c == '\\' && !escaped
		if quoted || c != ' ' {
			out = append(out, c)
		}
	}
	return string(out)
}

// equalAfter compares copies of two sets that blur has been applied to.
func equalAfter(a, b *RecordSet, blur func(*RecordSet)) bool {
	x, y := clone(a), clone(b)
	blur(&x)
	blur(&y)
	return reflect.DeepEqual(x, y)
}

// matches reports whether a DELETE of sent removes held.
func (r Readings) matches(sent, held *RecordSet) bool {
	if r.StrictDelete && sent.AliasTarget != nil && *sent.AliasTarget.DNSName != Canonical(*sent.AliasTarget.DNSName) {
		return false
	}
	return equalAfter(r.stored(sent), held, func(set *RecordSet) {
		if !r.StrictDelete {
			sortValues(set)
		}
		if a := set.AliasTarget; a != nil && r.DeleteIgnoresDualstack {
			*a.DNSName = strings.TrimPrefix(*a.DNSName, "dualstack.")
		}
	})
}

// sameButForDots reports whether at most the trailing dots of host values differ.
func sameButForDots(a, b *RecordSet) bool {
	return holdsHosts(a.Type) && equalAfter(a, b, func(set *RecordSet) {
		for _, record := range set.ResourceRecords {
			*record.Value = strings.TrimSuffix(*record.Value, ".")
		}
	})
}
