package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// Cluster is one owner, or OWNER/CLUSTER, over all the zones.
type Cluster struct {
	Owner   string `json:"owner"`
	Records int    `json:"records"`
	// Percent is its mean share of the weighted names. It is nil if it has no weighted record.
	Percent       *float64 `json:"percent,omitempty"`
	FailingChecks int      `json:"failingChecks"`
	Held          int      `json:"held"`
	Pinned        int      `json:"pinned"`
}

// Share spells its percentage, or returns "".
func (c Cluster) Share() string {
	if c.Percent == nil {
		return ""
	}
	return fmt.Sprintf("%.1f%%", *c.Percent)
}

// group is the same for the members of one weighted name.
func (s Share) group() record.Place { return record.Key{Name: s.Name, Type: s.Type}.In(s.Zone) }

func (d *doctor) addClusters(entries []*survey.Record) {
	byOwner, failing := map[string]*Cluster{}, map[[2]string]bool{}
	for _, e := range entries {
		if e.State == plan.Unowned {
			continue
		}
		owner := e.Owners()
		c := cmp.Or(byOwner[owner], &Cluster{Owner: owner})
		byOwner[owner] = c
		c.Records++
		if check := [2]string{owner, e.HealthCheck}; d.failing[e.HealthCheck] && !failing[check] {
			failing[check] = true
			c.FailingChecks++
		}
		if len(e.Holds()) > 0 {
			c.Held++
		}
		if e.IsPinned() {
			c.Pinned++
		}
	}
	groups := map[record.Place]bool{}
	for _, s := range d.Shares {
		groups[s.group()] = true
	}
	for _, s := range d.Shares {
		if c := byOwner[s.Owner]; c != nil {
			c.Percent = cmp.Or(c.Percent, new(float64))
			*c.Percent += s.Percent / float64(len(groups))
		}
	}
	d.Clusters = []Cluster{}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		d.Clusters = append(d.Clusters, *byOwner[owner])
	}
}

func (d Diagnosis) describeClusters(p *display.Page) {
	if len(d.Clusters) > 0 {
		p.Table(display.Some, "CLUSTER", "RECORDS", "WEIGHTED TRAFFIC", "FAILING CHECKS", "HELD", "PINNED")
	}
	for _, c := range d.Clusters {
		p.Row(c.Owner, strconv.Itoa(c.Records), c.Share(), strconv.Itoa(c.FailingChecks), strconv.Itoa(c.Held),
			strconv.Itoa(c.Pinned))
	}
}
