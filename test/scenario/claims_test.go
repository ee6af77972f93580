package scenario_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/plan"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const aesKey = "0123456789abcdef0123456789abcdef"

func encrypted(name, owner, key string) sim.RecordSet {
	return set(name, "TXT", endpoint.Labels{"owner": owner}.Serialize(true, true, []byte(key)))
}

func TestEveryOldFormatIsUpdatedAndRemoved(t *testing.T) {
	plain, aliased := ep("app", "A", ip2), ep("app", "CNAME", elb2)
	cases := map[string]struct {
		flag   string
		zone   []sim.RecordSet
		wanted *endpoint.Endpoint
	}{
		"untyped":           {"", []sim.RecordSet{set("app", "A", ip1), claim("app", "b")}, plain},
		"untyped and typed": {"", []sim.RecordSet{set("app", "A", ip1), claim("app", "b"), claim("a-app", "b")}, plain},
		"untyped to CNAME":  {"", []sim.RecordSet{set("app", "A", ip1), claim("app", "b")}, ep("app", "CNAME", "x.org")},
		"prefix":            {"--txt-prefix=TXT.", []sim.RecordSet{set("app", "A", ip1), claim("txt.app", "b"), claim("txt.a-app", "b")}, plain},
		"suffix":            {"--txt-suffix=-own.a.b.c", []sim.RecordSet{set("app", "A", ip1), claim("app-own.a.b.c", "b"), claim("a-app-own.a.b.c", "b")}, plain},
		"template":          {"--txt-prefix=%{record_type}-x-", []sim.RecordSet{set("app", "A", ip1), claim("-x-app", "b"), claim("a-x-app", "b")}, plain},
		"wildcard":          {"--txt-wildcard-replacement=any", []sim.RecordSet{set("*.w", "A", ip1), claim("any.w", "b"), claim("a-any.w", "b")}, ep("*.w", "A", ip2)},
		"cname- alias":      {"", []sim.RecordSet{alias("app", "A", elb), claim("cname-app", "b")}, aliased},
		"a- alias":          {"", []sim.RecordSet{alias("app", "A", elb), claim("a-app", "b")}, aliased},
		"dual stack":        {"", []sim.RecordSet{alias("app", "A", elb), alias("app", "AAAA", elb), claim("cname-app", "b"), claim("app", "b")}, aliased},
		"dual stack to v6":  {"", []sim.RecordSet{alias("app", "A", elb), alias("app", "AAAA", elb), claim("cname-app", "b")}, ep("app", "CNAME", elb, "alias=AAAA")},
		"encrypted":         {"--txt-encrypt-aes-key=" + aesKey, []sim.RecordSet{set("app", "A", ip1), encrypted("a-app", "b", aesKey)}, plain},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				b := w.sidecar("b", strings.Fields(c.flag)...)
				w.put(c.zone...)
				b.settle()
				w.holds()

				w.put(c.zone...)
				w.Reset()
				b.restart()
				b.settle(c.wanted)
				require.Len(t, w.Commits(), cmp.Or(map[string]int{"untyped to CNAME": 2}[name], 1), "a record gets a claim of its own before it is deleted")
				require.Len(t, w.Batches(), len(w.Commits()))
				require.Empty(t, b.problems())
				require.Zero(t, b.metric("wanted_records", "absent"))
				b.settle()
				w.holds()
			})
		})
	}
}

func TestAnAliasGetsTheClaimThatTheControllerUses(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "CNAME", elb, "alias=A"))
		w.holds("app A alias "+elb, "cname-app claim(b)")
		since022 := ep("a-app", "TXT", claimOf("b")).WithLabel(endpoint.OwnedRecordLabelKey, full("app"))
		require.NoError(t, b.hook.ApplyChanges(t.Context(), &plan.Changes{UpdateNew: []*endpoint.Endpoint{ep("app", "A", elb2, "alias=true"), since022}}))
		w.holds("app A alias "+elb2, "cname-app claim(b)", "a-app claim(b)")
	})
}

func TestEncryptedClaimsFitAndTheInTreeProviderRemovesThem(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		var resource strings.Builder
		for i := range 250 {
			resource.WriteByte(byte('0' + i*i*7%43 + i%31))
		}
		w.sidecar("b", "--txt-encrypt-enabled", "--txt-encrypt-aes-key="+aesKey, "--cluster-id=one").settle(ep("app", "A", ip1, "resource="+resource.String()))
		stored, _ := w.Get(w.zone, full("a-app"), "TXT", "")
		require.NotContains(t, sim.Values(stored)[0], "heritage")
		w.inTree("b", func(c *externaldns.Config) { c.TXTEncryptEnabled, c.TXTEncryptAESKey = true, aesKey }).settle()
		w.holds()
	})
}

func TestANeighboursEncryptedClaimIsForeign(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(set("app", "A", ip1), encrypted("a-app", "a", aesKey))
		b := w.sidecar("b", "--adopt=always")
		b.settle(ep("app", "A", ip2))
		b.reports("foreign", "encrypted")
		w.wrote()
	})
}

func TestValuesThatAreNotOursAreKept(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(set("app", "A", ip1), set("app", "TXT", `"v=spf1 -all"`, claimOf("b")), set("a-new", "TXT", `"note"`))
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip2), ep("new", "A", ip1))
		w.holds("app A 192.0.2.2", `app claim(b) "v=spf1 -all"`, "a-app claim(b)", "new A 192.0.2.1", `a-new claim(b) "note"`)
		b.settle()
		w.holds(`app TXT "v=spf1 -all"`, `a-new TXT "note"`)
	})
}

func TestTwoOwnersInOneTXTSet(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.put(set("app", "A", ip1), set("a-app", "TXT", claimOf("b"), claimOf("a")))
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip2), ep("other", "A", ip1))
		b.reports("conflict", "a and b")
		require.Error(t, b.create(ep("app", "A", ip2)))
		b.settle(ep("other", "A", ip1))
		w.wrote("CREATE a-other claim(b); CREATE other A 192.0.2.1")
	})
}

func TestAClaimNeverReachesARecordThatIsNotOurs(t *testing.T) {
	t.Run("a record that is named like a claim", func(t *testing.T) {
		story(t, func(_ *testing.T, w *world) {
			w.put(set("a-team", "A", ip3))
			b := w.sidecar("b")
			b.settle(ep("team", "A", ip1))
			w.Remove(w.zone, set("team", "A"))
			b.rescan()
			b.settle()
			w.holds("a-team A 192.0.2.3", "a-team claim(b)")
		})
	})
	t.Run("the same, under a claim that the in-tree provider wrote", func(t *testing.T) {
		story(t, func(_ *testing.T, w *world) {
			w.put(set("a-team", "A", ip3), set("team", "A", ip1), claim("a-team", "b"), set("a-x", "A", ip3), claim("a-x", "b"))
			b := w.sidecar("b")
			b.sync()
			b.sync()
			w.holds("a-team A 192.0.2.3", "a-x A 192.0.2.3", "a-x claim(b)")
		})
	})
	t.Run("a record that is named like the wildcard's replacement", func(t *testing.T) {
		story(t, func(_ *testing.T, w *world) {
			w.put(set("any.w", "A", ip3))
			w.sidecar("b", "--txt-wildcard-replacement=any").refused("blocked", "also cover any.w.example.com", ep("*.w", "A", ip1))
			w.wrote()
		})
	})
	t.Run("the zone's own NS, and a hand-made TXT", func(t *testing.T) {
		story(t, func(_ *testing.T, w *world) {
			w.put(set("@", "A", ip1), set("@", "TXT", `"v=spf1"`), claim("txt.example.com", "b"))
			w.sidecar("b", "--txt-prefix=txt.").settle()
			w.wrote("DELETE example.com A 192.0.2.1; DELETE txt claim(b); CREATE _claim-a claim(b); CREATE txt claim(b); CREATE example.com A 192.0.2.1",
				"DELETE _claim-a claim(b); DELETE example.com A 192.0.2.1; DELETE txt claim(b)")
		})
	})
}

func TestWhatSharedAnUntypedClaimKeepsItsHolder(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		mx := ep("app", "MX", "10 mail.org")
		w.put(set("app", "A", ip1), set("app", "MX", "10 mail.org"), claim("app", "b"))
		w.sidecar("b").settle(mx)
		w.wrote("DELETE app A 192.0.2.1; DELETE app claim(b); CREATE a-app claim(b); CREATE app claim(b); CREATE app A 192.0.2.1",
			"DELETE a-app claim(b); DELETE app A 192.0.2.1; DELETE app MX 10 mail.org; DELETE app claim(b); CREATE mx-app claim(b); CREATE app MX 10 mail.org")

		w.Remove(w.zone, claim("mx-app", "b"))
		w.put(set("app", "A", ip1), claim("app", "b"))
		w.sidecar("c", "--take-over-from=b").settle(ep("app", "A", ip2))
		w.holds("app A 192.0.2.2", "a-app claim(c)", "app MX 10 mail.org", "mx-app claim(b)")
	})
}

func TestTakingOverFromAnUntypedClaimNeedsNoOtherType(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(set("old", "A", ip1), claim("old", "a"), set("plain", "A", ip1), claim("a-plain", "a"))
		w.Restrict("b", sim.Policy{Types: []string{"A", "TXT"}})
		w.sidecar("b", "--take-over-from=a").settle(ep("old", "A", ip2), ep("plain", "A", ip2))
		w.holds("old A 192.0.2.2", "a-old claim(b)", "old claim(b)", "plain A 192.0.2.2", "a-plain claim(b)")
	})
}

// A neighbour's AAAA that loses its claim looks, for a moment, like the other half of our old dual-stack pair.
func TestAnAAAAThatOnlyBorrowedOurClaimIsNotHealed(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(alias("app", "A", elb), alias("app", "AAAA", elb), claim("cname-app", "b"))
		b := w.sidecar("b")
		b.settle(ep("app", "CNAME", elb))
		w.Remove(w.zone, claim("cname-app", "b"))
		b.rescan()
		b.refused("unowned", "nobody owns it", ep("app", "CNAME", elb))
		w.wrote()
	})
}

func TestAdoptingATXTThatSharesItsSetIsChecked(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(set("app", "TXT", claimOf("a"), `"text"`))
		w.RivalWrite("a", w.zone, sim.Upsert(claim("app", "a")))
		b := w.sidecar("b", "--adopt=always")
		if w.readings.IdenticalPairUnchecked { // the claim lands, and is void
			b.sync(ep("app", "TXT", "text"))
		}
		b.refused("foreign", "holds a claim of a", ep("app", "TXT", "text"))
		w.holds("app claim(a)")
	})
}
