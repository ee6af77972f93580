package preflight_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/preflight"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestARunTakesUnderAMinuteWithinAWSsLimits(t *testing.T) {
	for name, otherZones := range map[string]int{"one zone": 0, "500 zones": 499} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, sim.Options{RateLimits: true}, func(t *testing.T, w *world) {
				for range otherZones {
					w.AddZone("other.example")
				}
				w.Latency(150 * time.Millisecond)
				began, most := time.Now(), 0
				before := len(w.Sets(zoneID))
				w.OnCommit(func(b sim.Batch) { most = max(most, b.After.Len()-before) })
				o := w.runClean()
				o.passes(t)
				t.Logf("%s on virtual time, %d requests, %d batches, at most %d sets", time.Since(began), w.Requests("", ""), len(w.Batches()), most)
				require.Less(t, time.Since(began), time.Minute)
				require.Zero(t, w.Throttled("", ""))
				require.Equal(t, otherZones > 0, strings.Contains(o.text, "only the first 50"))
			})
		})
	}
}

func TestWhatIsWrittenIsTheRunsOwnAndSaysSo(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		w.runClean("--txt-prefix=own.%{record_type}-").passes(t)
		var atApex []string
		for _, name := range w.written() {
			require.Regexp(t, `^(.+\.preflight-|_claim-a-)[0-9a-f]{16}\.hush\.example\.$`, name)
			require.NotContains(t, name, "0123456789abcdef")
			if claim.IsFallback(name) {
				atApex = append(atApex, name[:6])
			}
		}
		require.Contains(t, atApex, "_claim", "the name must have the sidecar's shape")
		require.Contains(t, strings.Join(w.written(), " "), " own.a-app.rights.preflight-")
		for _, batch := range w.Batches() {
			require.Regexp(t, `^external-dns-route53-webhook by=preflight owner=hush cluster=hush reason=\w`, batch.Comment)
			require.NotContains(t, batch.String(), "heritage", "a sidecar would take it for a claim")
		}
	})
}

func TestAwkwardButLawfulZonesPass(t *testing.T) {
	for name, upset := range map[string]func(*world){
		"short pages":   func(w *world) { w.ShortPages(2) },
		"lagging reads": func(w *world) { w.LagReadsBy(3 * time.Second) },
		"throttling":    func(w *world) { w.Inject(sim.Match{Skip: 40, Times: 5}, sim.Fault{Err: sim.ErrThrottling}) },
		"busy zone": func(w *world) {
			w.Inject(sim.Match{Op: sim.OpChange, Skip: 9, Times: 3}, sim.Fault{Err: sim.ErrPriorRequest})
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, readings := range []sim.Readings{{}, sim.OppositeReadings()} {
				readings.TornWithinPage = false // a page that is half old can hide a set from any check
				inWorld(t, sim.Options{Readings: readings}, func(t *testing.T, w *world) {
					time.Sleep(time.Minute)
					upset(w)
					w.runClean().passes(t)
				}, sim.Private(), sim.AliasTargetCheck(), sim.NSOcclusionCheck())
			}
		})
	}
}

func TestWithoutYesOrInADryRunNothingIsWritten(t *testing.T) {
	for advice, adjust := range map[string]func(*preflight.Options){
		"add --yes":         func(o *preflight.Options) { o.Write = false },
		"This is a dry run": func(o *preflight.Options) { o.DryRun = true },
	} {
		inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
			w.adjust = adjust
			o := w.run()
			require.NoError(t, o.err)
			require.Equal(t, preflight.Planned, o.Result)
			require.Equal(t, []string{"list-zones", "list-sets"}, o.with(preflight.Passed))
			require.Contains(t, o.text, advice)
			require.Regexp(t, `(?s)below preflight-\w+\.hush\.example\n.*_claim-a-`, o.text)

			w.Deny(w.AddZone("other.example"))
			require.False(t, w.run().OK(), "a right to read fails it all the same")
			require.Zero(t, w.Requests("", sim.OpChange))
		})
	}
}

func TestWhereItWrites(t *testing.T) {
	for _, c := range []struct{ zone, under, flags, domain, problem string }{
		{zone: " /hostedzone/zhush1", domain: zoneName},
		{zone: "Hush.Example.", domain: zoneName},
		{flags: "--domain-filter=other.example,.shop.hush.example --aws-zone-match-parent --domain-filter=shop.hush.example", domain: "shop." + zoneName},
		{under: "*.Shop.hush.example.", domain: "shop." + zoneName},
		{zone: " ", problem: "--zone is empty"},
		{zone: "ZNONE", problem: `no hosted zone has the id or name "ZNONE"`},
		{zone: "twin.example", problem: "give --zone one of their ids: ZSIM"},
		{flags: "--domain-filter=other.example", problem: "is left out by --domain-filter"},
		{flags: "--aws-zone-tags=team", problem: "is left out by"},
		{flags: `--regex-domain-filter=^hush\.example$`, problem: "name a domain that they include with --under"},
		{under: "shop.hush.example", flags: "--exclude-domains=shop.hush.example", problem: "filters leave out the names below shop."},
		{under: "shop.other.example", problem: "give a domain in the zone"},
		{under: strings.Repeat(strings.Repeat("x", 60)+".", 3) + zoneName, problem: "a shorter domain"},
		{under: "new.team.hush.example", problem: "would stop *.hush.example from answering"},
		{under: "new.shop.hush.example", domain: "new.shop." + zoneName},
	} {
		inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
			w.AddZone("twin.example")
			w.AddZone("twin.example", sim.Private())
			w.adjust = func(o *preflight.Options) {
				if o.Under, o.Claims = c.under, false; c.zone != "" {
					o.Zone = c.zone
				}
			}
			o := w.runClean(strings.Fields(c.flags)...)
			if c.problem != "" {
				assert.ErrorContains(t, o.err, c.problem, c)
				assert.Empty(t, w.written())
				return
			}
			o.passes(t)
			require.NotEmpty(t, w.written())
			for _, name := range w.written() {
				require.True(t, strings.HasSuffix(name, "."+c.domain+"."), name)
				require.Regexp(t, `\.preflight-\w{16}$`, strings.TrimSuffix(name, "."+c.domain+"."))
			}
		})
	}
}

func TestWhatIsNoVerdictOnRoute53LeavesTheRunUnfinished(t *testing.T) {
	late := sim.Match{Op: sim.OpChange, Skip: 30, Times: 1}
	for problem, upset := range map[string]func(*world){
		"ExpiredToken": func(w *world) {
			w.Inject(late, sim.Fault{Err: &smithy.GenericAPIError{Code: "ExpiredToken", Message: "the token of " + caller + " has expired"}})
		},
		"hush": func(w *world) {
			w.Inject(late, sim.Fault{Err: &smithy.GenericAPIError{Code: "hush", Message: zoneID + " \x1b[2J"}})
		},
		"throttled": func(w *world) {
			w.Inject(sim.Match{Op: sim.OpChange, Skip: 30, Times: 12}, sim.Fault{Err: sim.ErrThrottling})
		},
		"still not listed": func(w *world) {
			time.Sleep(time.Hour)
			w.LagReadsBy(2 * time.Minute)
		},
	} {
		inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
			upset(w)
			o := w.runClean()
			require.ErrorContains(t, o.err, problem)
			require.Equal(t, preflight.Unfinished, o.Result)
			require.Empty(t, o.with(preflight.Failed))
		})
	}
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		require.ErrorContains(t, w.runClean().err, "the zone has no room")
	}, sim.Quota(30))
}
