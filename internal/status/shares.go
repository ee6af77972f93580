package status

import (
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

func (d *doctor) addShares(entries []*survey.Record) {
	group := func(e *survey.Record) record.Place { return record.Key{Name: e.Name, Type: e.Type}.In(e.Zone.ID) }
	weighted := survey.Keep(entries, func(e *survey.Record) bool { return e.Routing.Is(record.Weighted) })
	members := map[record.Place][]*survey.Record{}
	for _, e := range weighted {
		members[group(e)] = append(members[group(e)], e)
	}
	percents := map[*survey.Record]float64{}
	for _, all := range members {
		// Route 53 takes all for healthy if none is, and shares equally if every weight is 0.
		serving := survey.Keep(all, func(e *survey.Record) bool { return !d.failing[e.HealthCheck] })
		if len(serving) == 0 {
			serving = all
		}
		var total int64
		for _, e := range serving {
			total += e.Routing.Weight
		}
		for _, e := range serving {
			percents[e] = 100 / float64(len(serving))
			if total > 0 {
				percents[e] = 100 * float64(e.Routing.Weight) / float64(total)
			}
		}
	}
	for _, e := range weighted {
		d.Shares = append(d.Shares,
			Share{e.Zone.ID, e.Key, e.Owners(), e.Routing.Weight, percents[e], d.failing[e.HealthCheck]})
	}
}
