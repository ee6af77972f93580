package plan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

func TestLookalikes(t *testing.T) {
	star := set("*", record.A, ip1)
	for _, c := range []struct {
		prefix string
		zone   zone // the last set is the claim in question
		want   string
	}{
		{"", zone{a1, lock("own.a-app", "a")}, "also-txt-prefix=own. likely"},
		{"", zone{a1, lock("txt-a-app", "a")}, "also-txt-prefix=txt- likely"},
		{"own.", zone{a1, lock("a-app", "a")}, "also-txt-prefix= likely"},
		{"own.", zone{a1, lock("a-app-x", "a")}, "also-txt-suffix=-x likely"},
		{"", zone{lb1, lock("own-cname.app", "a")}, "also-txt-prefix=own-%{record_type}. likely"},
		{"", zone{lb1, lock("_external_dns.cname-app", "a")}, "also-txt-prefix=_external_dns. likely"},
		{"", zone{lb1, lock("_external_dns.app", "a")}, "also-txt-prefix=_external_dns."},
		{"", zone{a1, lock("own.app", "a", writtenFor(a1, ""))}, "also-txt-prefix=own. likely"},
		{"", zone{a1, lock("own.a-app", "a", writtenFor(a2, ""))}, "also-txt-prefix=own."},
		{"own.", zone{cname, lock("own.cname-app", "a"), lock("own.cname.app", "a")}, "also-txt-prefix=own.%{record_type}. likely"},
		{"", zone{star, lock("a-wildcard", "a")}, "txt-wildcard-replacement=wildcard likely"},
		{"", zone{star, lock("a-old", "a", writtenFor(star, ""))}, "txt-wildcard-replacement=old"},

		// These may well be the orphans of app-v2, of an old A at app, and of www.app.
		{"", zone{a1, lock("a-app-v2", "a")}, "also-txt-suffix=-v2"},
		{"txt-", zone{set("app", record.TXT, `"text"`), lock("txt-app", "a")}, "also-txt-prefix="},
		{"", zone{a1, lock("a-www.app", "a", writtenFor(a1, ""))}, "also-txt-prefix=%{record_type}-www."},

		{"", zone{star, lock("a-old", "a")}, ""},
		{"", zone{a1, lock("a-app", "a"), lock("a-app-v2", "a")}, ""},
		{"", zone{a1, set("app-v2", record.A, ip1), lock("a-app-v2", "a")}, ""},
		{"", zone{a1, lock("own.mx-app", "a")}, ""},
	} {
		r, claimName, got := newRules(func(r *Rules) { r.Naming = claim.NewNaming(c.prefix, "", "") }), c.zone[len(c.zone)-1].Name, ""
		if found := slices.Collect(r.Lookalikes(c.zone, slices.Values([]string{claimName}))); len(found) > 0 {
			name, value := found[0].Flag()
			got = fmt.Sprint(name, "=", value, map[bool]string{true: " likely"}[found[0].Likely])
		}
		assert.Equal(t, c.want, got, "%s beside %s", claimName, c.zone[0].Key)
	}
}
