package transaction_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

type zone []record.Set

func (z zone) At(name string) []record.Set {
	return slices.DeleteFunc(slices.Clone(z), func(s record.Set) bool { return s.Name != name })
}

func set(recordType string, values ...string) record.Set {
	return record.Set{Key: record.Key{Name: "app", Type: recordType}, TTL: 300, Values: values}
}

func member(id string, ttl int64, policy record.Policy) record.Set {
	s := set(record.A, id)
	s.ID, s.TTL, s.Routing = id, ttl, &record.Routing{Policy: policy}
	return s
}

var (
	one, two, none = set(record.A, "1"), set(record.A, "2"), set(record.A)
	alias          = record.Set{Key: one.Key, Alias: &record.Alias{Target: "lb"}}
)

func spell(changes []record.Change) string {
	var out []string
	for _, c := range changes {
		data := strings.Join(c.Set.Values, ",")
		if c.Set.Alias != nil {
			data = c.Set.Alias.Target
		}
		out = append(out, string(c.Action)+" "+data)
	}
	return strings.Join(out, "; ")
}

func TestChanges(t *testing.T) {
	x, y := member("x", 300, record.Weighted), member("y", 300, record.Weighted)
	for name, c := range map[string]struct {
		read, write      zone
		guard, overwrite bool
		want             string
	}{
		"create":                      {write: zone{one}, want: "CREATE 1"},
		"replace":                     {read: zone{one}, write: zone{two}, want: "DELETE 1; CREATE 2"},
		"remove":                      {read: zone{one}, write: zone{none}, want: "DELETE 1"},
		"remove what is not there":    {write: zone{none}},
		"the last write counts":       {read: zone{one}, write: zone{two, none, one}},
		"a delete is spelled as read": {read: zone{set(record.CNAME, "X.org.")}, write: zone{set(record.CNAME, "y.org")}, want: "DELETE X.org.; CREATE y.org"},
		"a respelling is no change":   {read: zone{set(record.CNAME, "X.org.")}, write: zone{set(record.CNAME, "x.org")}},
		"guard":                       {read: zone{one}, guard: true, want: "DELETE 1; CREATE 1"},
		"guard what is written":       {read: zone{one}, write: zone{two}, guard: true, want: "DELETE 1; CREATE 2"},
		"guard what is not there":     {guard: true},
		"overwrite":                   {read: zone{one}, write: zone{two}, overwrite: true, want: "UPSERT 2"},
		"overwrite nothing":           {write: zone{two}, overwrite: true, want: "CREATE 2"},
		"overwrite with an alias":     {read: zone{one}, write: zone{alias}, overwrite: true, want: "DELETE 1; CREATE lb"},
		"overwrite the policy":        {read: zone{x}, write: zone{member("x", 300, record.MultiValue)}, overwrite: true, want: "DELETE x; CREATE x"},
		"overwrite a lone TTL":        {read: zone{x}, write: zone{member("x", 60, record.Weighted)}, overwrite: true, want: "UPSERT x"},
		"overwrite a shared TTL":      {read: zone{x, y}, write: zone{member("x", 60, record.Weighted)}, overwrite: true, want: "DELETE x; CREATE x"},
	} {
		tx := transaction.New(c.read)
		for _, s := range c.write {
			if tx.Write(s); c.overwrite {
				tx.Overwrite(s.Key)
			}
		}
		if c.guard {
			tx.Guard(one.Key)
		}
		assert.Equal(t, c.want, spell(tx.Changes()), name)
	}
}

func TestAtShowsTheResult(t *testing.T) {
	mx, txt, elsewhere := set("MX", "m"), set(record.TXT, "t"), record.Set{Key: record.Key{Name: "other"}, Values: []string{"o"}}
	tx := transaction.New(zone{txt, one})
	for _, s := range []record.Set{none, mx, elsewhere} {
		tx.Write(s)
	}
	require.ElementsMatch(t, []record.Set{mx, txt}, tx.At("app"))
	require.Equal(t, []record.Key{one.Key, mx.Key, elsewhere.Key}, tx.Keys())
}

func TestRulesOut(t *testing.T) {
	cname, mx, x := set(record.CNAME, "c"), set("MX", "m"), member("x", 300, record.Weighted)
	for name, c := range map[string]struct {
		created record.Set
		unseen  record.Key
		want    bool
	}{
		"itself":                   {one, one.Key, true},
		"a CNAME beside it":        {one, cname.Key, true},
		"anything beside a CNAME":  {cname, mx.Key, true},
		"a member beside a simple": {one, x.Key, true},
		"a simple beside a member": {x, one.Key, true},
		"another member":           {x, member("y", 300, record.Weighted).Key, false},
		"another type":             {one, mx.Key, false},
		"another name":             {cname, record.Key{Name: "other", Type: record.CNAME}, false},
	} {
		tx := transaction.New(zone{})
		tx.Write(c.created)
		assert.Equal(t, c.want, tx.RulesOut(c.unseen), name)
	}
	tx := transaction.New(zone{one})
	tx.Guard(one.Key)
	require.False(t, tx.RulesOut(cname.Key), "Route 53 may skip a guard")
}

func TestBatchOrder(t *testing.T) {
	create := func(s record.Set) record.Change { return record.Change{Action: record.Create, Set: s} }
	remove := func(s record.Set) record.Change { return record.Change{Action: record.Delete, Set: s} }
	batch := transaction.Batch([]record.Change{create(alias), create(two), remove(one)}, []record.Change{create(one), create(set(record.TXT, "t")), remove(alias)})
	require.Equal(t, "DELETE lb; DELETE 1; CREATE t; CREATE 2; CREATE 1; CREATE lb", spell(batch))
}

func TestEffectsLeaveGuardsOut(t *testing.T) {
	tx := transaction.New(zone{one, set("MX", "m")})
	tx.Guard(one.Key)
	tx.Write(set("MX", "n"))
	changes := tx.Changes()
	require.Equal(t, "DELETE m; CREATE n", spell(transaction.Effects(changes)))
	require.Equal(t, "DELETE 1; CREATE 1; DELETE m; CREATE n", spell(changes))
}

func TestFits(t *testing.T) {
	for action, most := range map[record.Action]int{record.Create: 1000, record.Upsert: 500} {
		changes := slices.Repeat([]record.Change{{Action: action, Set: one}}, most+1)
		require.True(t, transaction.Fits(changes[:most]))
		require.False(t, transaction.Fits(changes))
	}
}
