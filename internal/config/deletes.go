package config

import (
	"fmt"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/guard"
)

// GuardBy returns --deletion-guard-by.
func (d Deletes) GuardBy() (zone, namespace bool, err error) {
	for _, word := range d.DeletionGuardBy {
		switch strings.ToLower(word) {
		case "zone":
			zone = true
		case "namespace":
			namespace = true
		default:
			return false, false, fmt.Errorf("%q in --deletion-guard-by is neither zone nor namespace; give one, or both as zone,namespace", word)
		}
	}
	return zone, namespace, nil
}

// ApprovedHolds returns --approve-deletes.
func (d Deletes) ApprovedHolds() ([]string, error) {
	ids := strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(d.ApproveDeletes, " "), ",", " ")))
	for _, id := range ids {
		if !guard.IDPattern.MatchString(id) {
			return nil, fmt.Errorf("%q in --approve-deletes is not the id of a hold, like h4kq0m1v; the status and doctor commands show them", id)
		}
	}
	return ids, nil
}
