package contract

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/preflight"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	zoneVariable = "ROUTE53_CONTRACT_ZONE_ID"
	rateVariable = "EXTERNAL_DNS_AWS_REQUESTS_PER_SECOND"
)

func options(t *testing.T, zone string) preflight.Options {
	defaults, err := config.ParseServe()
	require.NoError(t, err)
	return preflight.Options{Zone: zone, Write: true, HealthChecks: true, AWS: defaults.AWS, Zones: config.Zones{ZoneIDFilter: []string{zone}}, Progress: t.Output()}
}

func TestContract(t *testing.T) {
	if zone := os.Getenv(zoneVariable); zone != "" {
		againstOwnZone(t, zone)
		return
	}
	for name, readings := range map[string]sim.Readings{
		"likeliest":       {},
		"opposite":        sim.OppositeReadings(),
		"cursor-restarts": {DeletedCursorRestarts: true}, // the one unknown with a third reading
	} {
		t.Run(name, func(t *testing.T) {
			var report *preflight.Report
			synctest.Test(t, func(t *testing.T) {
				s := sim.New(sim.Options{Readings: readings})
				pipe := harness.NewPipe(s.Handler())
				defer pipe.Shutdown()
				opts := options(t, s.AddZone("example.com"))
				opts.Connect = func(context.Context, route53.Identity) (route53.API, error) { return pipe.SDK("contract"), nil }
				var err error
				report, err = preflight.Run(t.Context(), opts)
				require.NoError(t, err)
			})
			judge(t, report, &readings)
		})
	}
}

func againstOwnZone(t *testing.T, zone string) {
	// An interrupt, or the test's timeout drawing near, fails the calls and so leaves time to clean up.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if deadline, ok := t.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-preflight.CleanupTime))
		defer cancel()
		require.NoError(t, ctx.Err(), "-timeout must be well over the %s kept for cleaning up", preflight.CleanupTime)
	}
	opts := options(t, zone)
	if rate := os.Getenv(rateVariable); rate != "" {
		flags, err := config.ParseServe("--aws-requests-per-second=" + rate)
		require.NoError(t, err)
		opts.AWS = flags.AWS
	}
	report, err := preflight.Run(ctx, opts)
	assert.NoError(t, err)
	if report != nil {
		judge(t, report, nil)
	}
}

// judge makes a subtest of each check. If the readings are known, the observed ones must agree, and so must every wording.
func judge(t *testing.T, report *preflight.Report, known *sim.Readings) {
	for _, check := range report.Checks {
		t.Run(string(check.Kind)+"/"+check.Name, func(t *testing.T) {
			if known != nil {
				assert.Empty(t, check.Details)
			}
			if check.Kind != preflight.Unknown {
				assert.Equal(t, preflight.Passed, check.Status, check.Details)
				return
			}
			t.Logf("observed %s=%s", check.Name, check.Status)
			if known != nil {
				effective := *known
				effective.DeletedCursorRestarts = known.DeletedCursorRestarts && !known.DeletedCursorFails
				assert.Contains(t, sim.OppositeReadings().Names(), check.Name)
				assert.Equal(t, slices.Contains(effective.Names(), check.Name), check.Status == preflight.Yes)
			}
		})
	}
	var explanation display.Page
	report.Explain(&explanation)
	t.Log(explanation.String())
	assert.Equal(t, preflight.Passed, report.Result)
}
