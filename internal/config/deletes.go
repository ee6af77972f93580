package config

import (
	"fmt"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
)

// GuardLimits returns the thresholds of the deletion guard, and where they apply.
func (d Deletes) GuardLimits() (guard.Limits, error) {
	limits := guard.Limits{Names: d.DeletionGuardNames, Percent: d.DeletionGuardPercent, Window: d.DeletionGuardWindow}
	words := strings.Fields(strings.ToLower(strings.Join(d.DeletionGuardBy, " ")))
	for _, word := range words {
		switch {
		case word == "zone":
			limits.ByZone = true
		case word == "namespace":
			limits.ByNamespace = true
		case word != "none" || len(words) > 1:
			return limits, fmt.Errorf("%q in --deletion-guard-by is neither zone nor namespace; give one, "+
				"both as zone,namespace, or none alone", word)
		}
	}
	return limits, nil
}

// ApprovedHolds returns --approve-deletes.
func (d Deletes) ApprovedHolds() ([]string, error) {
	ids := strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(d.ApproveDeletes, " "), ",", " ")))
	for _, id := range ids {
		if !guard.IDPattern.MatchString(id) {
			return nil, fmt.Errorf("%q in --approve-deletes is not the id of a hold, like h4kq0m1v; "+
				"the status and doctor commands show them", id)
		}
	}
	return ids, nil
}
