package record

import (
	"fmt"
	"strconv"
	"strings"
)

// Policy is a Route 53 routing policy.
type Policy string

// The routing policies. CIDR and AZAffinity have no annotation: they are read,
// kept and echoed, never chosen.
const (
	Weighted     Policy = "weighted"
	Latency      Policy = "latency"
	Failover     Policy = "failover"
	Geolocation  Policy = "geolocation"
	Geoproximity Policy = "geoproximity"
	MultiValue   Policy = "multi-value"
	CIDR         Policy = "cidr"
	AZAffinity   Policy = "az-affinity"
)

// Routing is the policy of a set with an identifier. A simple set has none (nil).
type Routing struct {
	Policy Policy `json:"policy"`
	Weight int64  `json:"weight,omitempty"`
	Origin
	Bias    int32 `json:"bias,omitempty"`
	HasBias bool  `json:"-"`
}

// Origin is the part of a routing that no two members of a group may share.
type Origin struct {
	Region       string `json:"region,omitempty"` // latency and geoproximity
	Role         string `json:"failover,omitempty"`
	Continent    string `json:"continent,omitempty"`
	Country      string `json:"country,omitempty"`
	Subdivision  string `json:"subdivision,omitempty"`
	LocalZone    string `json:"localZoneGroup,omitempty"`
	Latitude     string `json:"latitude,omitempty"`
	Longitude    string `json:"longitude,omitempty"`
	Location     string `json:"location,omitempty"`     // CIDR and AZ affinity
	LocationKind string `json:"locationKind,omitempty"` // the CIDR collection, or the AZ location type
}

// Is reports whether the routing has the policy. A nil routing has none.
func (r *Routing) Is(p Policy) bool { return r != nil && r.Policy == p }

func (r *Routing) canonical() Routing {
	if r == nil {
		return Routing{}
	}
	c := *r
	c.HasBias = false
	c.Latitude, c.Longitude = Degrees(c.Latitude), Degrees(c.Longitude)
	return c
}

// excludes reports whether two sets of one name and type cannot both exist.
func (r *Routing) excludes(o *Routing) bool {
	if r == nil || o == nil || r.Policy != o.Policy {
		return true
	}
	return r.Policy != Weighted && r.Policy != MultiValue && r.canonical().Origin == o.canonical().Origin
}

// SamePlace reports whether an UPSERT can turn one routing into the other.
func (r *Routing) SamePlace(o *Routing) bool {
	a, b := r.canonical(), o.canonical()
	return a.Policy == b.Policy && a.Origin == b.Origin
}

func (r *Routing) String() string {
	switch {
	case r == nil:
		return "simple"
	case r.Policy == Weighted:
		return fmt.Sprintf("weight=%d", r.Weight)
	}
	p := r.Origin
	place := strings.Fields(strings.Join([]string{
		p.Region, p.Role, p.Continent, p.Country, p.Subdivision, p.LocalZone, p.Latitude, p.Longitude, p.Location,
	}, " "))
	if len(place) == 0 {
		return string(r.Policy)
	}
	return string(r.Policy) + "=" + strings.Join(place, ",")
}

// Degrees spells a coordinate without needless zeros or sign.
func Degrees(s string) string {
	if s == "" {
		return s
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return s
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
