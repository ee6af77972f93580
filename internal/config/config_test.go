package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

const role = "arn:aws:iam::123456789012:role/dns"

func parse(t *testing.T, args ...string) *config.Serve {
	t.Helper()
	cfg, err := config.ParseServe(args...)
	require.NoError(t, err)
	return cfg
}

// check runs every check on the flags of owner b.
func check(flags string) error {
	cfg, err := config.ParseServe(strings.Fields("--txt-owner-id=b " + flags)...)
	if err != nil {
		return err
	}
	_, rulesErr := cfg.OwnershipRules()
	_, weightErr := cfg.Weight()
	_, aliasErr := cfg.AliasZones()
	_, filterErr := cfg.Filter()
	_, accessErr := cfg.Accesses()
	_, typesErr := cfg.SkipsType()
	return errors.Join(rulesErr, weightErr, aliasErr, filterErr, accessErr, typesErr, cfg.CheckSharedOwner(false), cfg.CheckLimits())
}

func TestBadFlagsNameTheFix(t *testing.T) {
	for _, flags := range []string{"", "--txt-owner-id=default --cluster-id=blue", "--txt-owner-id= --registry=noop", "--cluster-weight=0"} {
		require.NoError(t, check(flags), flags)
	}
	for flags, fix := range map[string]string{
		"--txt-owner-id=":                 "is required",
		"--txt-owner-id=default":          "set --cluster-id",
		"--cluster-id=pending":            "reserved",
		"--take-over-from=b":              "this sidecar itself",
		"--txt-prefix=a --txt-suffix=b":   "exclude each other",
		"--registry=noop --adopt=always":  "need claims",
		"--policy=all":                    "sync, upsert-only, create-only",
		"--delete-grace=-1s":              "must not be negative",
		"--cluster-weight=256":            "from 0 to 255",
		"--deletion-guard-percent=101":    "from 0 to 100",
		"--listen-address=8888":           "127.0.0.1:8888",
		"--request-deadline=0s":           "above zero",
		"--aws-alias-zone=elb.test":       "write it like",
		"--domain-filter=*.example.com":   "includes the names below it",
		"--managed-record-types=CNAM":     "not a record type",
		"--exclude-record-types=[AAAA]":   "not a record type",
		"--regex-domain-filter=(":         "regular expression",
		"--aws-requests-per-second=NaN":   "above zero",
		"--aws-zone-role=example.com=dns": "arn:aws:iam",
	} {
		require.ErrorContains(t, check(flags), fix, flags)
	}
}

func TestASettingThatCanMatchNothingIsRefused(t *testing.T) {
	for flag, value := range map[string]string{
		"domain-filter": "example.com", "exclude-domains": "example.com", "zone-id-filter": "Z1", "aws-zone-tags": "team=edge",
		"aws-zone-role": "Z1=" + role, "aws-alias-zone": "elb.test=Z1", "take-over-from": "green", "migrate-from-txt-owner": "green",
		"namespace": "shop", "annotation-prefix": "dns.test/", "crd-source-kind": "DNSEndpoint",
	} {
		require.NoError(t, check("--"+flag+"="+value))
		for _, form := range []string{`"%s"`, "'%s'", "`%s`", "“%s”", "[%s]", `["%s"]`, "{%s}", "<%s>", "$(%s)", "${%s}"} {
			require.ErrorContains(t, check("--"+flag+"="+fmt.Sprintf(form, value)), flag[:min(len(flag), 10)], form)
		}
	}
	for _, flags := range []string{
		`--exclude-domains=a.test;b.test`, `--exclude-domains=a.test|b.test`, `--exclude-domains=a\.test`, `--exclude-domains=a.test/`,
		`--regex-domain-exclusion="\.test$"`, `--regex-domain-filter='a|b|c'`, `--regex-domain-exclusion=["a.test"]`,
		`--zone-id-filter=example.com`, `--aws-zone-tags=team="edge"`, `--aws-zone-role="Z1"=` + role, `--txt-owner-id="b"`, `--cluster-id="c"`,
	} {
		require.Error(t, check(flags), flags)
	}
	for _, flags := range []string{
		`--domain-filter=.Example.com.,bücher.test,_acme.a.test,0/26.2.0.192.in-addr.arpa,0\05726.2.0.192.in-addr.arpa,internal`,
		`--regex-domain-filter=^(a|b)[^"]{1,3}\.test$`, `--zone-id-filter=/hostedzone/z1`, `--aws-zone-tags=team=`,
		`--take-over-from=team(a),arn:aws:eks:us-east-1:1:cluster/x`, `--txt-owner-id='b'`, `--aws-zone-role=Example.com.=` + role,
	} {
		require.NoError(t, check(flags), flags)
	}
}

func TestEveryNumberIsDecimal(t *testing.T) {
	numbers := 0
	for _, flag := range kong.Must(&config.Serve{}).Model.Flags {
		if _, isDuration := flag.Target.Interface().(time.Duration); isDuration || !flag.Target.CanInt() && !flag.Target.CanFloat() {
			continue
		}
		numbers++
		for typed, meant := range map[string]string{"050": "50", "008": "8", "00": "0", "+050": "50", "1_00": "100"} {
			if flag.Target.CanInt() || typed != "1_00" {
				require.Equal(t, parse(t, "--"+flag.Name+"="+meant), parse(t, "--"+flag.Name+"="+typed), flag.Name)
			}
		}
	}
	require.NotZero(t, numbers)
	cfg := parse(t, "--deletion-guard-percent=050", "--max-body-size=0x100", "--delete-grace=010s")
	require.EqualValues(t, []any{50, int64(256), 10 * time.Second}, []any{cfg.DeletionGuardPercent, cfg.MaxBodySize, cfg.DeleteGrace})
}

func TestLogLinesEscapeWhatSteersATerminal(t *testing.T) {
	const label = "é\u009b2J\u202e\u2066\x7f\U000e0001"
	for _, format := range []string{"text", "json"} {
		var out strings.Builder
		config.Logging{LogLevel: "info", LogFormat: format}.Logger(&out).Info(label, "resource", label, "error", errors.New(label), "list", []string{label})
		line := strings.TrimSuffix(out.String(), "\n")
		require.Equal(t, -1, strings.IndexFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }), "%q", line)
		require.Equal(t, 4, strings.Count(line, `é\u009b2J\u202e`), line)
		if format == "json" {
			var got struct{ Resource string }
			require.NoError(t, json.Unmarshal([]byte(line), &got))
			require.Equal(t, label, got.Resource)
		}
	}
}

func TestFlagsAreAcceptedAsPeopleTypeThem(t *testing.T) {
	cfg := parse(t, "--txt-owner-id= b ", "--policy=Upsert-Only", "--adopt=", "--domain-filter=a.test\n b.test\n", "--txt-encrypt-aes-key= k ", "--aws-batch-change-size=4000")
	require.Equal(t, config.Identity{TXTOwnerID: "b", Registry: "txt", Policy: "upsert-only", Adopt: "never"}, cfg.Identity)
	require.Equal(t, []string{"a.test", "b.test"}, cfg.DomainFilter)
	require.Equal(t, " k ", cfg.TXTEncryptAESKey)
	require.Equal(t, record.MaxBatch, cfg.BatchLimit())
}

func TestZoneFilters(t *testing.T) {
	for flags, want := range map[string]bool{
		"":                                true,
		"--domain-filter=example.org":     false,
		"--domain-filter=sub.example.com": false,
		"--domain-filter=sub.example.com --aws-zone-match-parent":   true,
		"--domain-filter=example.org --regex-domain-filter=\\.com$": true,
		"--zone-id-filter=/hostedzone/Z1":                           true,
		"--zone-id-filter=Z2":                                       false,
		"--aws-zone-type=private":                                   false,
		"--aws-zone-tags=team --aws-zone-tags=env=prod":             true,
		"--aws-zone-tags=team --aws-zone-tags=env=test":             false,
	} {
		cfg := parse(t, strings.Fields(flags)...)
		filter, err := cfg.Filter()
		require.NoError(t, err)
		got := cfg.LeftOutBy(filter, record.Zone{ID: "Z1", Name: "example.com"}) == "" && cfg.AcceptsTags(map[string]string{"team": "x", "env": "prod"})
		require.Equal(t, want, got, flags)
	}
}

func TestSkippedTypes(t *testing.T) {
	for flags, want := range map[string]string{
		"":                             "",
		"--exclude-record-types=aaaa":  "AAAA",
		"--managed-record-types=A,txt": "AAAA CNAME MX",
		"--managed-record-types=A --managed-record-types=MX --exclude-record-types=A": "A AAAA CNAME TXT",
	} {
		skips, err := parse(t, strings.Fields(flags)...).SkipsType()
		require.NoError(t, err)
		skipped := slices.DeleteFunc([]string{"A", "AAAA", "CNAME", "MX", "TXT"}, func(recordType string) bool {
			return skips == nil || !skips(recordType)
		})
		require.Equal(t, want, strings.Join(skipped, " "), flags)
	}
}

func TestZonesOfOneRoleShareAnAccess(t *testing.T) {
	accesses, err := parse(t, "--aws-zone-role=Z1="+role, "--aws-zone-role=Z2="+role).Accesses()
	require.NoError(t, err)
	require.Len(t, accesses, 2)
	require.Equal(t, config.Access{}, accesses[0])
	require.Equal(t, role, accesses[1].Role)
	require.Equal(t, []string{"Z1", "Z2"}, accesses[1].Only)
}

func TestSettingsMaskSecrets(t *testing.T) {
	ctx, err := kong.Must(&config.Serve{}).Parse([]string{"--txt-encrypt-aes-key=key", "--aws-assume-role-external-id=id"})
	require.NoError(t, err)
	require.Subset(t, config.Settings(ctx), map[string]any{"txt-encrypt-aes-key": "(set)", "aws-assume-role-external-id": "(set)", "zone-rescan-interval": "10m0s"})
}

func TestLogLevels(t *testing.T) {
	for name, level := range map[string]slog.Level{"debug": slog.LevelDebug, "warning": slog.LevelWarn, "fatal": slog.LevelError} {
		log := config.Logging{LogLevel: name}.Logger(t.Output())
		require.True(t, log.Enabled(t.Context(), level), name)
		require.False(t, log.Enabled(t.Context(), level-1), name)
	}
}
