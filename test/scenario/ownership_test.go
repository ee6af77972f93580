package scenario_test

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// kind is a record at app, as it is stored and as it is wanted, each with three values.
type kind struct {
	stored func(value int) sim.RecordSet
	wanted func(value int) *endpoint.Endpoint
	flags  []string
}

func plainKind(recordType string, values ...string) kind {
	return kind{
		stored: func(i int) sim.RecordSet { return set("app", recordType, values[i]) },
		wanted: func(i int) *endpoint.Endpoint { return ep("app", recordType, values[i]) },
	}
}

func kinds() map[string]kind {
	ips, lbs := []string{ip1, ip2, ip3}, []string{elb, elb2, "lb-3.us-east-1.elb.amazonaws.com"}
	secret := plainKind("A", ips...)
	secret.flags = []string{"--txt-encrypt-enabled", "--txt-encrypt-aes-key=" + aesKey}
	return map[string]kind{
		"A":         plainKind("A", ips...),
		"CNAME":     plainKind("CNAME", "x.org", "y.org", "z.org"),
		"MX":        plainKind("MX", "1 x.org", "1 y.org", "1 z.org"),
		"TXT":       plainKind("TXT", `"x"`, `"y"`, `"z"`),
		"encrypted": secret,
		"alias": {
			stored: func(i int) sim.RecordSet { return alias("app", "A", lbs[i]) },
			wanted: func(i int) *endpoint.Endpoint { return ep("app", "CNAME", lbs[i], "alias=A") },
		},
		"weighted": {
			stored: func(i int) sim.RecordSet { return sim.Weighted(set("app", "A", ips[i]), "x", 1) },
			wanted: func(i int) *endpoint.Endpoint { return ep("app", "A", ips[i], "id=x", "aws/weight=1") },
		},
	}
}

func forEachKind(t *testing.T, tell func(*testing.T, *world, kind)) {
	t.Helper()
	for name, k := range kinds() {
		t.Run(name, func(t *testing.T) { story(t, func(t *testing.T, w *world) { tell(t, w, k) }) })
	}
}

// serves demands that the record is stored, whatever claims there are.
func (w *world) serves(s sim.RecordSet) {
	w.t.Helper()
	require.Contains(w.t, w.contents(w.zone), short(s))
}

// tentative counts the tentative claims in the zone.
func (w *world) tentative() (n int) {
	for _, s := range w.Sets(w.zone) {
		for _, value := range sim.Values(s) {
			if labels, err := endpoint.NewLabelsFromString(value, []byte(aesKey)); err == nil && strings.HasSuffix(labels["revision"], "T") {
				n++
			}
		}
	}
	return n
}

// command runs an operator's repair, with the cluster's flags and rights, and demands that it succeeds.
func (c *cluster) command(check func(survey.Zones, survey.Selection) (*command.Repair, error)) {
	t := c.w.t
	t.Helper()
	cfg, err := config.ParseServe(c.flags...)
	require.NoError(t, err)
	rules, err := cfg.OwnershipRules()
	require.NoError(t, err)
	rules.Revision = func() string { return "operator" }
	repair, err := check(survey.Zones{Store: c.w.sidecar(cfg.TXTOwnerID).Store, Rules: &rules, Progress: io.Discard}, survey.Selection{})
	require.NoError(t, err)
	result, err := repair.Apply(t.Context())
	require.NoError(t, err)
	require.True(t, result.OK(), "%+v", result)
}

func TestAStaleClaimDoesNotSplitAnAlias(t *testing.T) {
	for _, names := range [][2]string{{"a-app", "cname-app"}, {"cname-app", "a-app"}} {
		t.Run(names[1], func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				zone := []sim.RecordSet{alias("app", "A", elb), alias("app", "AAAA", elb), claim(names[0], "b"), claim("aaaa-app", "b"), claim(names[1], "gone")}
				w.put(zone...)
				b := w.sidecar("b")
				b.settle(ep("app", "CNAME", elb2))
				w.holds("app A alias "+elb2, "app AAAA alias "+elb2, "a-app claim(b)", "aaaa-app claim(b)", "cname-app claim(b)")
				require.Empty(t, b.problems())
				b.settle()
				w.holds()

				w.put(zone...)
				b.restart()
				b.settle()
				w.holds()
			})
		})
	}
}

func TestARecordThatAPersonRemadeStays(t *testing.T) {
	forEachKind(t, func(_ *testing.T, w *world, k kind) {
		b := w.sidecar("b", k.flags...)
		b.settle(k.wanted(0))
		w.Remove(w.zone, k.stored(0))
		b.rescan()
		b.sync()
		time.Sleep(24 * time.Hour)
		w.put(k.stored(2))
		w.Reset()
		for range 2 {
			b.rescan()
			b.sync()
			b.reports("held", "changed or remade")
			b.restart()
		}
		w.wrote()
	})
}

func TestAnEditThatNoReadHasShownIsNotDeleted(t *testing.T) {
	forEachKind(t, func(_ *testing.T, w *world, k kind) {
		b := w.sidecar("b", k.flags...)
		b.settle(k.wanted(0))
		w.put(k.stored(2))
		w.Reset()
		_, _ = b.try()
		b.sync()
		b.reports("held", "changed or remade")
		w.wrote()
	})
}

func TestApprovingTheDeleteOfAnEditedRecord(t *testing.T) {
	forEachKind(t, func(t *testing.T, w *world, k kind) {
		b := w.sidecar("b", k.flags...)
		b.settle(k.wanted(0))
		approve := func() {
			b.reports("held", "approve-deletes")
			hold, err := b.Provider.ApproveDeletes("")
			require.NoError(t, err)
			require.Len(t, hold.Records, 1)
		}
		w.put(k.stored(1))
		b.rescan()
		b.sync()
		approve()

		w.put(k.stored(2)) // a second edit ends the approval
		_, _ = b.try()
		b.sync()
		w.serves(k.stored(2))
		approve()
		b.settle()
		w.holds()
		require.Empty(t, b.problems())
	})
}

func TestDisowningAnEditedRecord(t *testing.T) {
	forEachKind(t, func(t *testing.T, w *world, k kind) {
		b := w.sidecar("b", k.flags...)
		b.settle(k.wanted(0))
		w.put(k.stored(2))
		b.rescan()
		b.sync()
		b.command(func(z survey.Zones, all survey.Selection) (*command.Repair, error) {
			return command.Disown(t.Context(), z, all, "b")
		})
		b.rescan()
		b.settle()
		require.Empty(t, b.problems())
		_, _ = b.try(k.wanted(2))
		w.holds(short(k.stored(2)))
	})
}

func TestAnEditAsOurClaimLandsStays(t *testing.T) {
	for _, then := range []string{"nothing", "reads fail", "we are killed"} {
		t.Run(then, func(t *testing.T) {
			forEachKind(t, func(_ *testing.T, w *world, k kind) {
				w.put(k.stored(0))
				b := w.sidecar("b", append(k.flags, "--adopt=matching")...)
				w.Before(sim.Match{Op: sim.OpChange, Times: 1}, func() {
					if w.put(k.stored(2)); then != "nothing" {
						w.Inject(sim.Match{Op: sim.OpListSets}, sim.Fault{Err: sim.ErrUnavailable})
					}
				})
				_, _ = b.try(k.wanted(0))
				if then == "we are killed" {
					b.restart()
				}
				w.ClearFaults()
				for range 3 {
					b.rescan()
					_, _ = b.try(k.wanted(0))
				}
				b.reports("unowned", "differs")
				w.holds(short(k.stored(2)))
			})
		})
	}
}

func TestATentativeClaimIsConfirmedAfterFiveMinutes(t *testing.T) {
	forEachKind(t, func(t *testing.T, w *world, k kind) {
		w.put(k.stored(0))
		b := w.sidecar("b", append(k.flags, "--adopt=matching")...)
		b.settle(k.wanted(0))
		time.Sleep(290 * time.Second)
		b.settle(k.wanted(0))
		require.Positive(t, w.tentative())
		time.Sleep(10 * time.Second)
		b.settle(k.wanted(0))
		require.Zero(t, w.tentative())
		require.Len(t, w.Batches(), 2)

		w.put(k.stored(2))
		b.rescan()
		b.settle(k.wanted(0))
		w.serves(k.stored(0))
		require.Equal(t, 1, b.logged("someone had changed it to"))
		require.Empty(t, b.problems())
	})
}

func TestARepairLogsTheValueThatItFound(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1))
		w.put(sim.Set(full("app"), "A", 60, ip3))
		b.settle(ep("app", "A", ip2))
		w.holds("app A 192.0.2.2", "a-app claim(b)")
		require.Equal(t, 1, b.logged("someone had changed it to 192.0.2.3 ttl=60"))
	})
}

func TestAVoidClaimIsRemoved(t *testing.T) {
	for _, how := range []string{"edited", "edited, and a restart", "deleted", "deleted, and a restart"} {
		t.Run(how, func(t *testing.T) {
			forEachKind(t, func(t *testing.T, w *world, k kind) {
				w.put(k.stored(0))
				b := w.sidecar("b", append(k.flags, "--adopt=matching")...)
				b.settle(k.wanted(0))
				var left []string
				if w.Remove(w.zone, k.stored(0)); strings.HasPrefix(how, "edited") {
					w.put(k.stored(2))
					left = append(left, short(k.stored(2)))
				}
				w.Reset()
				w.sidecar("b", append(k.flags, "--dry-run")...).settle()
				require.Empty(t, w.Batches(), "a dry run sends nothing")
				if strings.HasSuffix(how, "restart") {
					b.restart()
				}
				b.rescan()
				b.settle()
				w.holds(left...)
				require.Empty(t, b.problems())
			})
		})
	}
}

func TestADryRunNeitherAdoptsNorConfirms(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.put(set("app00000", "A", ip1), set("app00001", "A", ip1))
		w.sidecar("b", "--adopt=matching").settle(many("app", 1, ip1)...)
		w.Reset()
		dry := w.sidecar("b", "--adopt=matching", "--dry-run")
		for range 3 {
			dry.sync(many("app", 2, ip1)...)
			dry.rescan()
		}
		require.Empty(t, w.Batches())
	})
}

func TestATXTAliasWhereAClaimWouldGoStays(t *testing.T) {
	for at, wanted := range map[string]*endpoint.Endpoint{"a-team": ep("team", "A", ip1), "mx-team": ep("team", "MX", "1 x.org"), "cname-team": ep("team", "CNAME", elb)} {
		t.Run(at, func(t *testing.T) {
			story(t, func(_ *testing.T, w *world) {
				w.put(set("text", "TXT", `"x"`), sim.Alias(full(at), "TXT", full("text"), w.zone, false))
				w.sidecar("b", "--adopt=always").refused("blocked", "its claim would go where the record "+full(at)+" TXT is", wanted)
				w.wrote()
			})
		})
	}
}

func TestACNAMEAndATXTOverATXTAliasAreRefused(t *testing.T) {
	for _, policy := range []string{"create-only", "upsert-only", "sync"} {
		t.Run(policy, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.put(set("text", "TXT", `"x"`), sim.Alias(full("app"), "TXT", full("text"), w.zone, false), claim("own.txt-app", "b"))
				b := w.sidecar("b", "--txt-prefix=own.", "--policy="+policy)
				requireStatus(t, 500, b.create(ep("app", "CNAME", "x.org"), ep("app", "TXT", "y")))
				b.reports("blocked", "Route 53 cannot hold")
				require.Len(t, w.Snapshot(w.zone).Named(full("app")), 1)
				require.Len(t, w.Batches(), len(w.Commits()))
			})
		})
	}
}

func primary(target string, options ...string) *endpoint.Endpoint {
	return ep("app", "CNAME", target, append(options, "alias=A", "id=p", "aws/failover=PRIMARY")...)
}

// claimHolders returns the holders of all the claims in the zone.
func (w *world) claimHolders() (holders []string) {
	for _, line := range w.contents(w.zone) {
		if _, holder, ok := strings.Cut(line, " claim("); ok {
			holders = append(holders, holder[:strings.Index(holder, ")")])
		}
	}
	slices.Sort(holders)
	return slices.Compact(holders)
}

func TestAPrimaryAliasMoves(t *testing.T) {
	for _, giver := range []string{"in-tree", "named", "releases"} {
		for name, options := range map[string][]string{"with its check": {"aws/health-check-id=hc"}, "with another": {"aws/health-check-id=other"}, "with none": nil} {
			t.Run(giver+"/"+name, func(t *testing.T) {
				story(t, func(t *testing.T, w *world) {
					w.AddHealthCheck("hc", "other")
					a, b := w.sidecar("a", "--delete-grace=10m"), w.sidecar("b", "--take-over-from=a")
					if giver == "in-tree" {
						a = w.inTree("a")
					}
					a.sync(primary(elb, "aws/health-check-id=hc"))
					if giver == "releases" {
						a.sync()
						b = w.sidecar("b")
					}
					b.settle(primary(elb2, options...))
					require.Len(t, w.Batches(), len(w.Commits()))
					time.Sleep(time.Hour)
					a.sync()
					require.Contains(t, w.contents(w.zone), "app A alias "+elb2+" id=p")
					require.Equal(t, []string{"b"}, w.claimHolders())
					b.settle()
					w.holds()
				})
			})
		}
	}
}

func TestAPrimaryAliasNeedsNoHealthCheck(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddHealthCheck("hc")
		b, secondary := w.sidecar("b"), ep("app", "CNAME", elb2, "alias=A", "id=s", "aws/failover=SECONDARY")
		others := []string{"app A alias " + elb2 + " id=s", "cname-app claim(b) id=s"}
		b.settle(primary(elb), secondary)
		w.holds(append(others, "app A alias "+elb+" id=p", "_claim-a claim(b) id=p weight=0")...)
		b.restart()
		b.settle(primary(elb2, "aws/health-check-id=hc"), secondary)
		w.holds(append(others, "app A alias "+elb2+" id=p", "cname-app claim(b) id=p")...)
		b.settle(primary(elb), secondary)
		w.holds(append(others, "app A alias "+elb+" id=p", "_claim-a claim(b) id=p weight=0")...)
		b.settle()
		w.holds()
		require.Len(t, w.Batches(), 4)
	})
}

func TestAHealthCheckThatAWSWouldRejectIsRefusedUnsent(t *testing.T) {
	for fix, wanted := range map[string]*endpoint.Endpoint{
		"set-identifier":         ep("app", "A", ip1, "aws/health-check-id=hc"),
		"evaluate-target-health": primary(elb, "aws/evaluate-target-health=false"),
		"health-check-id":        ep("app", "A", ip1, "id=p", "aws/failover=PRIMARY"),
	} {
		t.Run(fix, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.AddHealthCheck("hc")
				b := w.sidecar("b")
				b.refused("invalid", fix, wanted, ep("other", "A", ip1))
				require.Len(t, w.Batches(), 1)
				w.holds("other A 192.0.2.1", "a-other claim(b)")
			})
		})
	}
}

func TestARecordWhoseHealthCheckIsGone(t *testing.T) {
	records := map[string]func(check string) *endpoint.Endpoint{
		"weighted": func(check string) *endpoint.Endpoint { return ep("app", "A", ip1, "id=p", "aws/weight=1", check) },
		"PRIMARY": func(check string) *endpoint.Endpoint {
			return ep("app", "A", ip1, "id=p", "aws/failover=PRIMARY", check)
		},
		"SECONDARY": func(check string) *endpoint.Endpoint {
			return ep("app", "A", ip1, "id=p", "aws/failover=SECONDARY", check)
		},
		"PRIMARY alias": func(check string) *endpoint.Endpoint { return primary(elb, check) },
	}
	endings := map[string]func(w *world, b *cluster, wanted func(string) *endpoint.Endpoint){
		"is deleted when the grace ends": func(w *world, b *cluster, _ func(string) *endpoint.Endpoint) {
			b.sync()
			require.Equal(w.t, []string{"b,released"}, w.claimHolders())
			b.restart()
			time.Sleep(11 * time.Minute)
			b.settle()
			w.holds()
		},
		"is transferred": func(w *world, b *cluster, _ func(string) *endpoint.Endpoint) {
			b.command(func(z survey.Zones, all survey.Selection) (*command.Repair, error) {
				return command.Transfer(w.t.Context(), z, all, "b", command.Receiver{Owner: "c", New: true})
			})
			require.Equal(w.t, []string{"cluster=pending,c"}, w.claimHolders())
		},
		"is taken over as it is": func(w *world, _ *cluster, wanted func(string) *endpoint.Endpoint) {
			c := w.sidecar("c", "--take-over-from=b")
			c.settle(wanted("aws/health-check-id=hc"))
			require.Equal(w.t, []string{"c"}, w.claimHolders())
			c.settle()
			w.holds()
		},
		"is taken over with another check": func(w *world, _ *cluster, wanted func(string) *endpoint.Endpoint) {
			w.sidecar("c", "--take-over-from=b").settle(wanted("aws/health-check-id=other"))
			require.Equal(w.t, []string{"c"}, w.claimHolders())
			require.Len(w.t, w.Batches(), 2)
		},
	}
	for name, wanted := range records {
		for ending, tell := range endings {
			t.Run(name+"/"+ending, func(t *testing.T) {
				story(t, func(_ *testing.T, w *world) {
					w.AddHealthCheck("hc", "other")
					b := w.sidecar("b", "--delete-grace=10m")
					b.settle(wanted("aws/health-check-id=hc"))
					w.RemoveHealthCheck("hc")
					tell(w, b, wanted)
				})
			})
		}
	}
}

func TestANewMemberThatCannotExistBlocksNoUpdate(t *testing.T) {
	for _, place := range []string{"aws/region=eu-west-1", "aws/geolocation-country-code=DE", "aws/failover=SECONDARY"} {
		for _, newcomer := range []string{"first", "two"} {
			t.Run(place+"/"+newcomer, func(t *testing.T) {
				story(t, func(_ *testing.T, w *world) {
					b := w.sidecar("b")
					b.settle(ep("app", "A", ip1, "id=one", place))
					b.refused("blocked", `"one"`, ep("app", "A", ip2, "id=one", place), ep("app", "A", ip3, "id="+newcomer, place))
					w.holds("app A 192.0.2.2 id=one", "a-app claim(b) id=one")
				})
			})
		}
	}
}

// narrowPolicy is that of docs/iam.md.
var narrowPolicy = sim.Policy{Names: []string{"*.shop.example.com", "_claim-*.example.com"}, Types: []string{"A", "AAAA", "CNAME", "TXT"}}

func TestUnderANarrowPolicyTheClaimOfAMissingRecordGoes(t *testing.T) {
	const app = "app.shop"
	for name, c := range map[string]struct{ records, claims []sim.RecordSet }{
		"A":       {[]sim.RecordSet{set(app, "A", ip1)}, []sim.RecordSet{claim("a-"+app, "b")}},
		"CNAME":   {[]sim.RecordSet{set(app, "CNAME", "x.org")}, []sim.RecordSet{claim("cname-"+app, "b")}},
		"alias":   {[]sim.RecordSet{alias(app, "A", elb), alias(app, "AAAA", elb)}, []sim.RecordSet{claim("cname-"+app, "b"), claim("aaaa-"+app, "b")}},
		"untyped": {[]sim.RecordSet{set(app, "A", ip1)}, []sim.RecordSet{claim(app, "b")}},
		"both":    {[]sim.RecordSet{set(app, "A", ip1)}, []sim.RecordSet{claim(app, "b"), claim("a-"+app, "b")}},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.Restrict("b", narrowPolicy)
				w.put(slices.Concat(c.records, c.claims)...)
				b := w.sidecar("b")
				w.Before(sim.Match{Op: sim.OpChange, Times: 1}, func() { w.Remove(w.zone, c.records...) })
				b.settle()
				w.holds()

				w.put(c.claims...)
				b.command(func(z survey.Zones, all survey.Selection) (*command.Repair, error) {
					return command.Prune(t.Context(), z, all, "b", true)
				})
				w.holds()
			})
		})
	}
}

// Rejected requests raise alarms in many accounts, so no ordinary change may need one.
func TestNoChangeOfALiveRecordIsRejected(t *testing.T) {
	plain, dual := []sim.RecordSet{set("app", "A", ip1)}, []sim.RecordSet{alias("app", "A", elb), alias("app", "AAAA", elb)}
	plainWanted := []*endpoint.Endpoint{ep("app", "A", ip1), ep("app", "A", ip2), ep("app", "CNAME", "x.org")}
	dualWanted := []*endpoint.Endpoint{ep("app", "CNAME", elb), ep("app", "CNAME", elb2), ep("app", "CNAME", "x.org")}
	formats := map[string]struct {
		records []sim.RecordSet
		wanted  []*endpoint.Endpoint // as it is, with another target, and with another type
		claims  string
		flag    string
	}{
		"typed":             {plain, plainWanted, "a-app", ""},
		"untyped":           {plain, plainWanted, "app", ""},
		"untyped and typed": {plain, plainWanted, "app a-app", ""},
		"prefix":            {plain, plainWanted, "txt.app txt.a-app", "--txt-prefix=txt."},
		"suffix":            {plain, plainWanted, "app-own", "--txt-suffix=-own"},
		"template":          {plain, plainWanted, "-x-app a-x-app", "--txt-prefix=%{record_type}-x-"},
		"encrypted":         {plain, plainWanted, "a-app", "--txt-encrypt-aes-key=" + aesKey},
		"untyped alias":     {dual[:1], []*endpoint.Endpoint{ep("app", "CNAME", elb, "alias=A"), ep("app", "CNAME", elb2, "alias=A"), dualWanted[2]}, "app", ""},
		"dual stack":        {dual, dualWanted, "app cname-app", ""},
		"cname- alias":      {dual, dualWanted, "cname-app aaaa-app", ""},
		"a- alias":          {dual, dualWanted, "a-app aaaa-app", ""},
	}
	for format, f := range formats {
		for name, c := range map[string]struct {
			holder, flag string
			wanted       int
		}{
			"create": {}, "update": {"b", "", 1}, "retype": {"b", "", 2}, "delete": {"b", "", 0}, "heal": {"b", "", 0},
			"take over": {"a", "--take-over-from=a", 0}, "take over and update": {"a", "--take-over-from=a", 1}, "take over and retype": {"a", "--take-over-from=a", 2},
			"adopt": {"", "--adopt=matching", 0}, "adopt and update": {"", "--adopt=always", 1}, "adopt and retype": {"", "--adopt=always", 2},
		} {
			borrows := len(f.records) == 2 && !strings.Contains(f.claims, "aaaa-")
			if name == "heal" && borrows { // such an AAAA is never healed
				continue
			}
			t.Run(format+"/"+name, func(t *testing.T) {
				story(t, func(t *testing.T, w *world) {
					var claims []sim.RecordSet
					for at := range strings.FieldsSeq(f.claims) {
						if format == "encrypted" {
							claims = append(claims, encrypted(at, c.holder, aesKey))
						} else if c.holder != "" {
							claims = append(claims, claim(at, c.holder))
						}
					}
					if c.holder != "" {
						w.put(claims...)
					}
					if name != "create" {
						w.put(f.records...)
					}
					b, wanted := w.sidecar("b", strings.Fields(f.flag+" "+c.flag)...), f.wanted[c.wanted]
					if name == "heal" {
						b.settle(wanted)
						w.Remove(w.zone, claims...)
						b.rescan()
					}
					if name != "delete" {
						b.settle(wanted)
						require.NotEmpty(t, w.Commits())
						b.rescan()
						b.settle(wanted)
						require.Empty(t, b.problems())
					}
					b.settle()
					w.holds()
					require.Len(t, w.Batches(), len(w.Commits()))
				})
			})
		}
	}
}

// The firm claim is enough, so no write is spent on confirming the other.
func TestAnAliasThatIsTakenAsItIsIsRepaired(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.put(alias("app", "A", elb), claim("cname-app", "a"))
		b := w.sidecar("b", "--take-over-from=a")
		for range 3 {
			b.settle(ep("app", "CNAME", elb, "alias=A"))
			b.rescan()
		}
		require.Len(t, w.Commits(), 1)
		w.put(alias("app", "A", elb2))
		b.rescan()
		b.settle(ep("app", "CNAME", elb, "alias=A"))
		w.holds("app A alias "+elb, "a-app claim(b)", "cname-app claim(b)")
		require.Zero(t, w.tentative())
	})
}

// An untyped claim covers no AAAA.
func TestAnAliasWithAnUntypedClaimIsDeletedBesideAnUnownedAAAA(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(alias("app", "A", elb), alias("app", "AAAA", elb), claim("app", "b"))
		w.sidecar("b").settle()
		w.holds("app AAAA alias " + elb)
	})
}

func TestSoakAdoptingAndTakingOverThousandsOfNames(t *testing.T) {
	const n = 2000
	storyUnder(t, sim.Readings{FirstErrorOnly: true}, func(t *testing.T, w *world) {
		w.RemoveZone(w.zone)
		w.zone = w.AddZone("example.com", sim.Quota(6*n)) // each alias gains a claim
		var sets []sim.RecordSet
		wanted := append(many("app", n, ip1), ep("broken", "A", ip1, "id=x", "aws/weight=1", "aws/health-check-id=unknown"))
		for _, e := range many("app", n, ip1) {
			lb := "lb-" + e.DNSName
			sets = append(sets, set(e.DNSName, "A", ip1), alias(lb, "A", elb), claim("cname-"+lb, "a"))
			wanted = append(wanted, ep(lb, "CNAME", elb2, "alias=A"))
		}
		w.put(sets...)
		w.put(set("theirs", "A", ip1), claim("a-theirs", "c"))
		wanted = append(wanted, ep("theirs", "A", ip2))
		w.Latency(150 * time.Millisecond)
		b := w.sidecar("b", "--adopt=matching", "--take-over-from=a")
		syncUntil := func(done func() bool) {
			for i := 0; !done(); i++ {
				if i == 30 {
					t.Fatalf("no end: %d batches landed of %d, and %d claims are tentative", len(w.Commits()), len(w.Batches()), w.tentative())
				}
				_, _ = b.try(wanted...)
				time.Sleep(10 * time.Second)
			}
		}
		count := func(text string) int {
			return len(slices.DeleteFunc(w.contents(w.zone), func(s string) bool { return !strings.Contains(s, text) }))
		}
		syncUntil(func() bool { return len(w.Commits()) > 0 })
		b.restart()
		require.Less(t, count("claim(b)"), 3*n, "the restart came too late")
		syncUntil(func() bool { return count("claim(b)") == 3*n })
		require.Equal(t, []int{n, n + 1, 0}, []int{count(elb2), count(ip1), count("claim(a)")})
		time.Sleep(5 * time.Minute)
		syncUntil(func() bool { return w.tentative() == 0 })

		changes, _ := b.try(wanted...)
		require.Empty(t, slices.Concat(changes.UpdateNew, changes.Delete))
		require.Len(t, changes.Create, 1)
		var problems []string
		for _, p := range b.problems() {
			problems = append(problems, p.Name+" "+string(p.Cause))
		}
		require.ElementsMatch(t, []string{full("broken") + " rejected", full("theirs") + " foreign"}, problems)

		shared := slices.DeleteFunc(w.Batches(), func(batch sim.Batch) bool { return batch.Err == nil || len(batch.Changes) <= 2 })
		const halvings = 10
		require.LessOrEqual(t, len(shared), 2*halvings, "each process finds the failing name once, and then sends it alone")
	})
}

// To a sidecar with other naming, these claims seem to be for records that do not exist.
func TestClaimsUnderAnotherNamingAreNotTakenForVoid(t *testing.T) {
	for flag, owner := range map[string]string{"--txt-suffix=-own": "other", "--txt-prefix=txt.": "b"} {
		story(t, func(t *testing.T, w *world) {
			w.put(set("adopted", "A", ip1))
			w.sidecar("b", flag, "--adopt=matching").settle(ep("adopted", "A", ip1), ep("made", "A", ip2))
			require.Equal(t, 1, w.tentative())
			w.Reset()
			w.sidecar(owner).settle()
			w.wrote()
		})
	}
}
