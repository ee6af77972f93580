package scenario_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func (c *cluster) toMove() int {
	return c.Provider.Dump(status.DumpFilter{Summary: true}).Zones[0].ToMove
}

func everyKind() []*endpoint.Endpoint {
	return []*endpoint.Endpoint{
		ep("app", "A", ip1), ep("lb", "CNAME", elb), ep("@", "A", ip1), ep("*.web", "CNAME", "x.org", protect), ep("app", "TXT", `"text"`),
		ep("canary", "A", ip1, "id=one", "webhook/aws-weight=1"),
	}
}

func TestOneRolloutChangesTheNamingOrTheKey(t *testing.T) {
	one, two := strings.Repeat("1", 32), strings.Repeat("2", 32)
	encrypted := func(key string) []string { return []string{"--txt-encrypt-enabled", "--txt-encrypt-aes-key=" + key} }
	for name, c := range map[string]struct{ before, after, also []string }{
		"a first prefix":     {nil, []string{"--txt-prefix=own."}, []string{"--also-txt-prefix="}},
		"spelt with quotes":  {nil, []string{"--txt-prefix=txt-"}, []string{`--also-txt-prefix=other., "" `}},
		"another prefix":     {[]string{"--txt-prefix=old-%{record_type}."}, []string{"--txt-prefix=new."}, []string{"--also-txt-prefix= OLD-%{record_type}."}},
		"from a suffix":      {[]string{"--txt-suffix=-own"}, nil, []string{"--also-txt-suffix=-own"}},
		"encryption":         {nil, encrypted(one), nil},
		"another key":        {encrypted(one), encrypted(two), []string{"--also-txt-aes-key=" + one}},
		"no more encryption": {encrypted(one), nil, []string{"--also-txt-aes-key=" + one}},
		"all at once":        {encrypted(one), append(encrypted(two), "--txt-prefix=own."), []string{"--also-txt-aes-key=" + one, "--also-txt-prefix="}},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.sidecar("b", c.before...).settle(append(everyKind(), ep("gone", "A", ip1))...)
				sets := len(w.Sets(w.zone))
				w.Reset()

				b := w.sidecar("b", slices.Concat(c.after, c.also)...)
				_, err := b.hook.Records(t.Context())
				require.NoError(t, err)
				require.GreaterOrEqual(t, b.toMove(), 7)
				b.settle(everyKind()...)
				require.Zero(t, b.toMove())
				require.Empty(t, b.problems())
				require.Len(t, w.Commits(), 1, "each claim goes in the batch in which its successor comes")
				require.Len(t, w.Sets(w.zone), sets-2)

				w.Reset()
				b = w.sidecar("b", c.after...)
				b.settle(everyKind()...)
				w.wrote()
				require.Empty(t, b.problems())
				b.dropsAll()
				require.Len(t, w.contents(w.zone), 2, "only the protected record is left")
			})
		})
	}
}

func TestOldClaimsMoveToo(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.put(set("app", "A", ip1), claim("app", "b"), set("web", "A", ip1), claim("web", "b"), claim("a-web", "b"),
			alias("lb", "A", elb), alias("lb", "AAAA", elb), claim("cname-lb", "b"))
		wanted := []*endpoint.Endpoint{ep("app", "A", ip1), ep("web", "A", ip1), ep("lb", "CNAME", elb)}
		b := w.sidecar("b", "--txt-prefix=own.", "--also-txt-prefix=")
		b.sync(wanted...)
		b.settle(wanted...)
		require.Zero(t, b.toMove())
		w.holds("app A "+ip1, "own.a-app claim(b)", "app claim(b)", "web A "+ip1, "own.a-web claim(b)", "web claim(b)",
			"lb A alias "+elb, "lb AAAA alias "+elb, "own.cname-lb claim(b)", "own.aaaa-lb claim(b)")
		b.dropsAll()
		b.settle()
		w.holds()
	})
}

func TestNeighboursWithDifferentPrefixes(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		a := w.sidecar("a", "--txt-prefix=blue.", "--also-txt-prefix=green.", "--cluster-weight=90")
		b := w.sidecar("b", "--txt-prefix=green.", "--also-txt-prefix=blue.", "--cluster-weight=10", "--adopt=always")
		mx := ep("mail", "MX", "10 mail.example.org")
		a.sync(ep("app", "A", ip1), mx)
		a.settle(ep("app", "A", ip1), mx)
		b.sync(ep("app", "A", ip2), mx)
		b.settle(ep("app", "A", ip2), mx)
		b.reports("foreign", "it is owned by a")

		b.restart("--take-over-from=a")
		b.sync(ep("app", "A", ip2), mx)
		b.settle(ep("app", "A", ip2), mx)
		a.settle()
		w.holds("app A "+ip2+" id=b weight=10", "green.a-app claim(b) id=b weight=10", "mail MX 10 mail.example.org", "green.mx-mail claim(b)")
	})
}

func TestACreateFindsAnOrphanThatAReadHidesUnderAnotherNaming(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--txt-prefix=green.", "--also-txt-prefix=blue.")
		b.sync()
		w.put(claim("blue.a-lb", "a"))
		require.NoError(t, b.create(ep("lb", "A", elb, "alias=true"), ep("lb", "AAAA", elb, "alias=true")))
		b.sync(ep("lb", "CNAME", elb))
		b.settle(ep("lb", "CNAME", elb))
		w.holds("lb A alias "+elb, "lb AAAA alias "+elb, "green.a-lb claim(b)", "green.cname-lb claim(b)", "green.aaaa-lb claim(b)")
	})
}

func TestTwoNamingsDoNotBothAdopt(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.put(set("app", "A", ip1))
		a := w.sidecar("a", "--txt-prefix=blue.", "--also-txt-prefix=green.", "--adopt=matching")
		b := w.sidecar("b", "--txt-prefix=green.", "--also-txt-prefix=blue.", "--adopt=matching")
		stale := w.Snapshot(w.zone)
		a.sync(ep("app", "A", ip1))
		a.settle(ep("app", "A", ip1))
		w.holds("app A "+ip1, "blue.a-app claim(a)")
		w.Inject(sim.Match{Actor: "b", Op: sim.OpListSets}, sim.Fault{From: stale})
		_, _ = b.try(ep("app", "A", ip1))
		w.holds("app A "+ip1, "blue.a-app claim(a)")
	})
}

func TestABystanderKeepsTheNamingAndKeyOfItsHolder(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		key := strings.Repeat("1", 32)
		theirs := func(cfg *externaldns.Config) {
			cfg.TXTPrefix, cfg.TXTEncryptEnabled, cfg.TXTEncryptAESKey = "blue.", true, key
		}
		w.inTree("a", theirs).settle(ep("lb", "CNAME", elb))
		w.Remove(w.zone, set("blue.aaaa-lb", "TXT"))
		b := w.sidecar("b", "--also-txt-prefix=blue.", "--also-txt-aes-key="+key, "--take-over-from=a")
		b.sync(ep("lb", "A", ip1))

		a := w.sidecar("a", "--txt-prefix=blue.", "--txt-encrypt-aes-key="+key)
		_, err := a.hook.Records(t.Context())
		require.NoError(t, err)
		require.Equal(t, 1, a.Provider.Dump(status.DumpFilter{}).Zones[0].States["ours"], w.contents(w.zone))
		require.NotContains(t, strings.Join(w.contents(w.zone), " "), "claim(a)", "it is still encrypted")
	})
}

func TestAClaimUnderAnUnknownNamingIsNamedAndNotAdopted(t *testing.T) {
	for _, adopt := range []string{"never", "always"} {
		story(t, func(t *testing.T, w *world) {
			w.put(set("app", "A", ip1), claim("blue.a-app", "a"), set("web", "A", ip1), claim("a-web", "a"), set("free", "A", ip1))
			cluster := &objects{settings: map[string]map[string]string{"ingress/shop/web": {}}}
			b := w.sidecarWith(cluster, "b", "--txt-prefix=green.", "--adopt="+adopt)
			wanted := []*endpoint.Endpoint{ep("app", "A", ip2, web), ep("web", "A", ip2, web), ep("free", "A", ip2, web)}
			b.sync(wanted...)
			b.sync(wanted...)
			b.reports("unowned", "it seems to be owned by a, whose claim blue.a-app.example.com is named in another way; to have that count, set --also-txt-prefix=blue.,")
			b.reports("unowned", `--also-txt-prefix="",`)
			require.Subset(t, w.contents(w.zone), []string{"app A " + ip1, "web A " + ip1})
			require.Equal(t, adopt == "always", slices.Contains(w.contents(w.zone), "free A "+ip2))
		})
	}
}
