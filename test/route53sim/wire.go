package route53sim

import "github.com/aws/aws-sdk-go-v2/service/route53/types"

// The SDK's field names are the XML element names, so its types are used as they
// are except where a list needs a wrapping element.

type wireSet struct {
	Name                 *string
	Type                 types.RRType
	SetIdentifier        *string
	Weight               *int64
	Region               types.ResourceRecordSetRegion `xml:",omitempty"`
	GeoLocation          *types.GeoLocation
	Failover             types.ResourceRecordSetFailover `xml:",omitempty"`
	MultiValueAnswer     *bool
	TTL                  *int64
	ResourceRecords      *wireValues
	AliasTarget          *types.AliasTarget
	HealthCheckID        *string `xml:"HealthCheckId"`
	TrafficPolicy        *string `xml:"TrafficPolicyInstanceId"`
	CidrRoutingConfig    *types.CidrRoutingConfig
	GeoProximityLocation *types.GeoProximityLocation
	AZAffinity           *types.AZAffinity
}

type wireValues struct{ ResourceRecord []types.ResourceRecord }

func toWire(s RecordSet) wireSet {
	w := wireSet{
		Name: s.Name, Type: s.Type, SetIdentifier: s.SetIdentifier, TTL: s.TTL, AliasTarget: s.AliasTarget,
		Weight: s.Weight, Region: s.Region, GeoLocation: s.GeoLocation, Failover: s.Failover, MultiValueAnswer: s.MultiValueAnswer,
		CidrRoutingConfig: s.CidrRoutingConfig, GeoProximityLocation: s.GeoProximityLocation, AZAffinity: s.AZAffinity,
		HealthCheckID: s.HealthCheckId, TrafficPolicy: s.TrafficPolicyInstanceId,
	}
	if len(s.ResourceRecords) > 0 {
		w.ResourceRecords = &wireValues{s.ResourceRecords}
	}
	return w
}

func (w *wireSet) set() *RecordSet {
	if w == nil {
		return nil
	}
	s := &RecordSet{
		Name: w.Name, Type: w.Type, SetIdentifier: w.SetIdentifier, TTL: w.TTL, AliasTarget: w.AliasTarget,
		Weight: w.Weight, Region: w.Region, GeoLocation: w.GeoLocation, Failover: w.Failover, MultiValueAnswer: w.MultiValueAnswer,
		CidrRoutingConfig: w.CidrRoutingConfig, GeoProximityLocation: w.GeoProximityLocation, AZAffinity: w.AZAffinity,
		HealthCheckId: w.HealthCheckID, TrafficPolicyInstanceId: w.TrafficPolicy,
	}
	if w.ResourceRecords != nil {
		s.ResourceRecords = w.ResourceRecords.ResourceRecord
	}
	return s
}

type wireBatch struct {
	Comment *string `xml:"ChangeBatch>Comment"`
	Changes []struct {
		Action            types.ChangeAction
		ResourceRecordSet *wireSet
	} `xml:"ChangeBatch>Changes>Change"`
}

type wireSetsPage struct {
	Sets                 []wireSet `xml:"ResourceRecordSets>ResourceRecordSet"`
	IsTruncated          bool
	NextRecordName       *string
	NextRecordType       types.RRType `xml:",omitempty"`
	NextRecordIdentifier *string
	MaxItems             *int32
}

type wireZonesPage struct {
	Zones       []types.HostedZone `xml:"HostedZones>HostedZone"`
	Marker      *string
	IsTruncated bool
	NextMarker  *string
	MaxItems    *int32
}

// wireResult is the reply of every operation that returns a zone, a change or both.
type wireResult struct {
	HostedZone    *types.HostedZone
	ChangeInfo    *types.ChangeInfo
	DelegationSet *wireDelegation
}

type wireDelegation struct {
	NameServers []string `xml:"NameServers>NameServer"`
}

func delegationToWire(d *types.DelegationSet) *wireDelegation {
	if d == nil {
		return nil
	}
	return &wireDelegation{d.NameServers}
}

type wireTagSets struct {
	Sets []wireTagSet `xml:"ResourceTagSets>ResourceTagSet"`
}

type wireTagSet struct {
	ResourceType types.TagResourceType
	ResourceID   *string     `xml:"ResourceId"`
	Tags         []types.Tag `xml:"Tags>Tag"`
}

type wireError struct {
	Type      string `xml:"Error>Type"`
	Code      string `xml:"Error>Code"`
	Message   string `xml:"Error>Message"`
	RequestID string `xml:"RequestId"`
}

type wireLegacyError struct {
	Messages  []string `xml:"Messages>Message"`
	RequestID string   `xml:"RequestId"`
}
