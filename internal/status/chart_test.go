package status_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

func TestSettingsAreSpeltAsChartValues(t *testing.T) {
	for reason, want := range map[string]string{
		"set --adopt=always, or --aws-zone-match-parent":  "set `adopt: always`, or `aws.zoneMatchParent: true`",
		"check --domain-filter; set --approve-deletes=h1": "check `domainFilters`; set `approveDeletes: [h1]`",
		"run `webhook undo --dry-run`":                    "",
		`the value is "x --dry-run"`:                      "",
		"xn--policy.example.com":                          "",
		"remove --txt-cache-interval, or --namespace":     "",
	} {
		assert.Equal(t, cmp.Or(want, reason), status.AsChartValues.Of(reason))
		assert.Equal(t, reason, status.AsFlags.Of(reason))
	}
}
