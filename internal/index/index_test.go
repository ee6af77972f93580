package index_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

type view struct {
	zone record.Zone
	sets []record.Set
}

func (v view) Zone() record.Zone  { return v.zone }
func (v view) Parent() plan.View  { return nil }
func (v view) Above() []plan.View { return nil }
func (v view) At(name string) []record.Set {
	return slices.DeleteFunc(slices.Clone(v.sets), func(s record.Set) bool { return s.Name != name })
}

// zone is private if its id says so.
func zone(id, name string, sets ...record.Set) consistency.Zone {
	return consistency.Zone{Loaded: true, View: view{record.Zone{ID: id, Name: name, Private: id == "PRIVATE"}, sets}}
}

func rules() *plan.Rules {
	return &plan.Rules{Owner: "b", Naming: claim.NewNaming("", "", ""), Adopt: plan.AdoptNever, Policy: plan.PolicySync}
}

func indexOf(zones ...consistency.Zone) index.Index {
	return index.New(rules(), consistency.Snapshot{Zones: zones})
}

func set(name, recordType, value string) record.Set {
	return record.Set{Key: record.Key{Name: name, Type: recordType}, TTL: 300, Values: []string{value}}
}

var (
	app    = set("app.example.com", record.A, "192.0.2.1")
	edited = set("app.example.com", record.A, "192.0.2.2")
)

func claimSet(owner string) record.Set {
	return set("a-app.example.com", record.TXT, `"heritage=external-dns,external-dns/owner=`+owner+`"`)
}

func TestTheZonesOfARecord(t *testing.T) {
	ix := indexOf(zone("PARENT", "example.com", set("x.sub.example.com", record.A, "192.0.2.1")), zone("PRIVATE", "example.com"), zone("CHILD", "sub.example.com"))
	for name, c := range map[string]struct {
		name, recordType, pin string
		ours                  index.Copies
		want                  string
	}{
		"public and private":      {name: "x.example.com", want: "PARENT PRIVATE"},
		"the nearest public zone": {name: "x.sub.example.com", want: "CHILD PRIVATE"},
		"a delegation":            {name: "sub.example.com", recordType: record.NS, want: "PARENT PRIVATE"},
		"where it already is":     {name: "x.sub.example.com", ours: ix.At("x.sub.example.com"), want: "CHILD PRIVATE PARENT"},
		"a pin":                   {name: "x.sub.example.com", pin: "parent", want: "PARENT"},
		"a pin to the wrong zone": {name: "x.example.com", pin: "CHILD"},
		"a like name":             {name: "notexample.com"},
	} {
		var ids []string
		for _, z := range ix.Targets(record.Key{Name: c.name, Type: c.recordType}, c.pin, c.ours) {
			ids = append(ids, z.Zone().ID)
		}
		require.Equal(t, c.want, strings.Join(ids, " "), name)
	}
}

func TestDelegation(t *testing.T) {
	cut := set("sub.example.com", record.NS, "ns.test")
	z := zone("Z", "example.com", cut, set("example.com", record.NS, "ns.test"))
	for key, want := range map[record.Key]record.Set{{Name: "x.sub.example.com", Type: record.A}: cut, cut.Key: {}, app.Key: {}} {
		ns, delegated := index.Delegation(&z, key)
		require.Equal(t, want, ns)
		require.Equal(t, want.Name != "", delegated)
	}
}

func TestEachCopyIsJudgedInItsOwnZone(t *testing.T) {
	ix := indexOf(zone("PUBLIC", "example.com", app, claimSet("a")), zone("PRIVATE", "example.com", app, claimSet("b"), set(app.Name, "MX", "1 a.test")))
	copies, zones := ix.At(app.Name), ix.Suitable(app.Key)
	ours := copies.Ours()
	require.Len(t, ours, 1)
	require.Equal(t, "PRIVATE", ours[0].ZoneID())
	require.True(t, ours.MissAny(zones))
	require.Len(t, copies.Of(app.Key), 2)
	require.False(t, copies.Of(app.Key).MissAny(zones))
	require.Equal(t, ix.At(app.Name), copies, "filters leave their argument alone")
}

func TestAudit(t *testing.T) {
	for name, c := range map[string]struct {
		stored []record.Set
		state  string
		causes []plan.Cause
	}{
		"absent":  {nil, "absent", []plan.Cause{""}},
		"ours":    {[]record.Set{app, claimSet("b")}, "ours", nil},
		"foreign": {[]record.Set{app, claimSet("a")}, "foreign", []plan.Cause{plan.CauseForeign}},
		"unowned": {[]record.Set{app}, "unowned", []plan.Cause{plan.CauseUnowned}},
		"blocked": {[]record.Set{set(app.Name, record.CNAME, "a.test")}, "absent", []plan.Cause{plan.CauseBlocked}},
	} {
		wanted := index.NewWanted(1)
		wanted.Add(index.WantedRecord{Key: app.Key}.Like(app, false))
		audit := status.Comparison{
			AwaitsRead: func(_, _ string) bool { return false },
			Rules:      rules(), Zones: consistency.Snapshot{Listed: true, Zones: []consistency.Zone{zone("Z", "example.com", c.stored...)}},
			Wanted: wanted, Previous: &index.Wanted{}, Now: time.Now(),
			Manages: func(string) bool { return true }, Skips: func(string) bool { return false },
		}.Audit()
		require.Equal(t, 1, audit.Counts[c.state], name)
		var causes []plan.Cause
		for _, p := range audit.Differences {
			causes = append(causes, p.Cause)
		}
		require.Equal(t, c.causes, causes, name)
	}
}

func TestATakeOverSettingOutranksItsAbsence(t *testing.T) {
	wanted := index.NewWanted(1)
	wanted.Add(index.WantedRecord{Key: app.Key})
	before := wanted.Digest()
	wanted.Add(index.WantedRecord{Key: app.Key, TakeOverFrom: []string{"a"}})
	wanted.Add(index.WantedRecord{Key: app.Key})
	require.Len(t, wanted.At(app.Name), 1)
	require.Equal(t, []string{"a"}, wanted.TakeOverFrom(app.Name))
	require.NotEqual(t, before, wanted.Digest())
}
