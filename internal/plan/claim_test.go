package plan_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

const key = "0123456789abcdef0123456789abcdef"

// Every later release must read these values, and find these names.
func TestTheStoredFormat(t *testing.T) {
	const stored = `"heritage=external-dns,external-dns/cluster=one,external-dns/owner=b,external-dns/released=2026-01-02T03:04:05Z,` +
		`external-dns/resource=ingress/shop/app,external-dns/revision=4kq0m1ve"`
	c := claim.Claim{
		Owner: "b", Cluster: "one", Resource: "ingress/shop/app", Revision: "4kq0m1ve", Released: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Raw: stored,
	}
	parsed, ok := claim.Codec{}.Parse(stored)
	require.True(t, ok)
	require.Equal(t, c, parsed)
	written, err := claim.Codec{}.Format(c)
	require.NoError(t, err)
	require.Equal(t, stored, written)

	rules := &plan.Rules{Owner: "b", Naming: claim.NewNaming("txt.", "", ""), Revision: func() string { return "r" }}
	apex := record.Set{Key: record.Key{Name: "example.com", Type: "A"}, Values: []string{"192.0.2.1"}}
	plan := rules.Decide(emptyZone{}, plan.Request{Name: apex.Name, Ask: plan.Sync{Put: []plan.Want{{Set: apex}}}}, time.Time{})
	require.Equal(t, "_claim-a-a379a6f6eeafb9a5.example.com", plan.Changes[0].Set.Name)
}

func TestTheStoredDigestAndFlags(t *testing.T) {
	for revision, c := range map[string]claim.Claim{
		"4kq0m1ve.0a1b2c3d":    {},
		"4kq0m1ve.0a1b2c3dT":   {Tentative: true},
		"4kq0m1ve.0a1b2c3dD":   {Doubled: true},
		"4kq0m1ve.0a1b2c3dL":   {Lends: true},
		"4kq0m1ve.0a1b2c3dDLT": {Doubled: true, Lends: true, Tentative: true},
	} {
		c.Owner, c.Revision, c.Digest = "b", "4kq0m1ve", "0a1b2c3d"
		c.Raw = `"heritage=external-dns,external-dns/owner=b,external-dns/revision=` + revision + `"`
		parsed, _ := claim.Codec{}.Parse(c.Raw)
		require.Equal(t, c, parsed)
		written, err := claim.Codec{}.Format(c)
		require.NoError(t, err)
		require.Equal(t, c.Raw, written)
	}
}

// Ids that left room for a revision before claims had a digest must still fit.
func TestLongIDsShortenRevisionAndDigest(t *testing.T) {
	for _, encrypt := range []bool{false, true} {
		codec, err := claim.NewCodec(key, encrypt)
		require.NoError(t, err)
		random, shortened := rand.New(rand.NewPCG(1, 2)), 0
		for id := ""; len(id) < 256; {
			id += string(rune('a' + random.IntN(26)))
			c := claim.Claim{Owner: id[:(len(id)+1)/2], Cluster: id[(len(id)+1)/2:], Revision: "4kq0m1ve"}
			_, withoutDigest := codec.Format(c)
			c.Resource, c.Digest = "ingress/shop/app", "0a1b2c3d"
			if _, err := codec.Format(c); err != nil {
				require.Error(t, withoutDigest, "ids of %d characters, encrypted: %t", len(id), encrypt)
			}
			c.Tentative, c.Doubled = true, true
			stored, err := codec.Format(c)
			if err != nil {
				require.ErrorContains(t, err, "shorten --txt-owner-id")
				continue
			}
			require.LessOrEqual(t, len(stored), record.MaxTXTString+2)
			read, _ := codec.Parse(stored)
			require.Equal(t, []any{c.FullOwner(), true, true}, []any{read.FullOwner(), read.Tentative, read.Doubled})
			require.GreaterOrEqual(t, min(len(read.Revision), len(read.Digest)), 3)
			require.True(t, strings.HasPrefix(c.Revision, read.Revision) && strings.HasPrefix(c.Digest, read.Digest), stored)
			if read.Digest != c.Digest {
				shortened++
				require.Empty(t, read.Resource, "the resource goes first")
			}
		}
		require.Positive(t, shortened)
	}
}

type emptyZone struct{}

func (emptyZone) Zone() record.Zone      { return record.Zone{ID: "Z", Name: "example.com"} }
func (emptyZone) At(string) []record.Set { return nil }
func (emptyZone) Parent() plan.View      { return nil }
func (emptyZone) Above() []plan.View     { return nil }

func TestRevisions(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for range 1000 {
		revision := claim.NewRevision(random.Float64)
		require.Regexp(t, `^[0-9a-v]{8}$`, revision)
		seen[revision] = true
	}
	require.Len(t, seen, 1000)
}

// Whatever the labels of an endpoint hold, its claim is one string that names
// our owner, and that the registry rebuilds byte for byte.
func FuzzLabelsCannotForgeAClaim(f *testing.F) {
	f.Add("resource", "ingress/a/b", false)
	f.Add("resource", `x,external-dns/owner=evil" "`, false)
	f.Add("x=1,external-dns/released", "2100-01-01T00:00:00Z", true)
	f.Add("resource", strings.Repeat("long/", 100), true)
	f.Add("cluster", "other", false)
	f.Add("revision", "r.00000000DLT", false)
	f.Add("z", "x,external-dns/revision=r.00000000DLT", true)
	f.Add("digest", "00000000", false)
	f.Fuzz(func(t *testing.T, label, value string, encrypt bool) {
		codec, err := claim.NewCodec(key, encrypt)
		require.NoError(t, err)
		c := claim.FromLabels(map[string]string{label: value})
		c.Owner, c.Revision = "b", "r"
		stored, err := codec.Format(c)
		require.NoError(t, err)
		require.LessOrEqual(t, len(stored), record.MaxTXTString+2)

		read, ok := codec.Parse(stored)
		require.True(t, ok)
		require.Equal(t, []any{"b", "", "r", time.Time{}}, []any{read.Owner, read.Cluster, read.Revision, read.Released})
		require.Equal(t, []any{"", false, false, false}, []any{read.Digest, read.Tentative, read.Doubled, read.Lends})
		theirs, err := endpoint.NewLabelsFromString(stored, []byte(key))
		require.NoError(t, err)
		require.Equal(t, stored, theirs.Serialize(true, encrypt, []byte(key)))
	})
}

func FuzzClaimValue(f *testing.F) {
	f.Add(`"heritage=external-dns,external-dns/owner=a"`)
	f.Add(`"heritage=other,heritage=external-dns"`)
	f.Add(endpoint.Labels{"owner": "a"}.Serialize(true, true, []byte(key)))
	codec, err := claim.NewCodec(key, false)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, value string) {
		c, ok := codec.Parse(value)
		if !ok {
			return
		}
		if written, err := codec.Format(c); err == nil {
			again, ok := codec.Parse(written)
			require.True(t, ok)
			require.Equal(t, c.FullOwner(), again.FullOwner())
		}
	})
}

// Whatever name the registry gives a claim, the record is among its readings.
func FuzzClaimName(f *testing.F) {
	f.Add("", "", "app.example.com", uint8(0))
	f.Add("_external-dns.", "any", "*.a.example.com", uint8(1))
	f.Add("-%{record_type}.a.b.c", "", "x", uint8(130))
	f.Add("%{record_type}", "", "aaapp.org", uint8(0))
	types := append(record.Types(), "")
	f.Fuzz(func(t *testing.T, affix, wildcard, typed string, pick uint8) {
		rules := plan.Rules{Naming: claim.NewNaming(affix, "", wildcard)}
		if pick >= 128 {
			rules.Naming = claim.NewNaming("", affix, wildcard)
		}
		rules.Refers(typed) // any name in a zone is read as a claim's
		name, err := record.ParseName(typed)
		if err != nil || claim.CheckAffixes(affix, wildcard) != nil {
			return
		}
		claimName := rules.Naming.Standard(name, types[int(pick)%len(types)])
		if record.CheckName(claimName) == nil && (pick < 128 || !strings.HasSuffix(affix, ".")) {
			require.True(t, slices.Contains(rules.Refers(claimName), name), "%q does not lead back to %q", claimName, name)
		}
	})
}
