package route53sim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const queries = 2_000

// shares returns the percentage of queries for n.z that each answer gets.
func shares(sim *Sim) map[string]float64 {
	seen := map[string]float64{}
	for range queries {
		seen[strings.Join(sim.Resolve("n.z", "A"), " ")] += 100.0 / queries
	}
	return seen
}

func TestWhoIsAnswered(t *testing.T) {
	const one, two, three = "192.0.2.1", "192.0.2.2", "192.0.2.3"
	plain := func(name, ip, check string) RecordSet {
		if check == "" {
			return Set(name, "A", 60, ip)
		}
		return Checked(Set(name, "A", 60, ip), check)
	}
	weighted := func(ip string, weight int64, check string) RecordSet {
		return Weighted(plain("n.z", ip, check), ip, weight)
	}
	role := func(ip, role, check string) RecordSet { return Failover(plain("n.z", ip, check), ip, role) }
	alias := func(target, zone string, evaluate bool) RecordSet {
		return Weighted(Alias("n.z", "A", target, zone, evaluate), target, 1)
	}
	type want = map[string]float64
	for name, c := range map[string]struct {
		sets     []RecordSet
		want     want
		readings Readings
	}{
		"weights":              {sets: []RecordSet{weighted(one, 90, "up"), weighted(two, 10, ""), weighted(three, 0, "up")}, want: want{one: 90, two: 10}},
		"one is down":          {sets: []RecordSet{weighted(one, 90, "down"), weighted(two, 10, "up"), weighted(three, 0, "up")}, want: want{two: 100}},
		"only zeros are up":    {sets: []RecordSet{weighted(one, 90, "down"), weighted(two, 0, "up"), weighted(three, 0, "")}, want: want{two: 50, three: 50}},
		"all are down":         {sets: []RecordSet{weighted(one, 3, "down"), weighted(two, 1, "down"), weighted(three, 0, "down")}, want: want{one: 75, two: 25}},
		"primary up":           {sets: []RecordSet{role(one, "PRIMARY", "up"), role(two, "SECONDARY", "up")}, want: want{one: 100}},
		"primary down":         {sets: []RecordSet{role(one, "PRIMARY", "down"), role(two, "SECONDARY", "")}, want: want{two: 100}},
		"both roles down":      {sets: []RecordSet{role(one, "PRIMARY", "down"), role(two, "SECONDARY", "down")}, want: want{one: 100}},
		"latency":              {sets: []RecordSet{Latency(plain("n.z", one, "down"), "1", "us-east-1"), Latency(plain("n.z", two, ""), "2", "eu-west-1")}, want: want{two: 100}},
		"target down":          {sets: []RecordSet{alias("down.lb", "ZLB", true), alias("dualstack.up.lb", "ZLB", true)}, want: want{two: 100}},
		"target not evaluated": {sets: []RecordSet{alias("down.lb", "ZLB", false), alias("up.lb", "ZLB", true)}, want: want{one: 50, two: 50}},
		"target up, check not": {sets: []RecordSet{Checked(alias("up.lb", "ZLB", true), "down"), weighted(three, 1, "")}, want: want{three: 100}},
		"target gone":          {sets: []RecordSet{alias("gone.lb", "ZLB", true), weighted(two, 1, "")}, want: want{"": 50, two: 50}},
		"target gone, so down": {sets: []RecordSet{alias("gone.lb", "ZLB", true), weighted(two, 1, "")}, want: want{two: 100}, readings: Readings{GoneTargetUnhealthy: true}},
		"check gone":           {sets: []RecordSet{weighted(one, 1, "gone"), weighted(two, 1, "")}, want: want{one: 50, two: 50}},
		"check gone, so down":  {sets: []RecordSet{weighted(one, 1, "gone"), weighted(two, 1, "")}, want: want{two: 100}, readings: Readings{DeletedCheckUnhealthy: true}},
		"a loop of aliases":    {sets: []RecordSet{alias("m.z", "Z", true), Alias("m.z", "A", "n.z", "Z", true)}, want: want{"": 100}},
		"a group that is down": {want: want{three: 100}, sets: []RecordSet{
			alias("east.z", "Z", true), Weighted(plain("east.z", one, "down"), "1", 1),
			alias("west.z", "Z", true), Weighted(plain("west.z", two, "down"), "2", 1), Weighted(plain("west.z", three, "up"), "3", 1),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := inProcess(t, Options{Readings: c.readings})
			f.AddHealthCheck("up", "down")
			f.SetHealth("down", false)
			f.SetAliasTarget("down.lb", false, one)
			f.SetAliasTarget("up.lb", true, two, "2001:db8::2")
			f.SetAliasTarget("gone.lb", true, three)
			f.RemoveAliasTarget("gone.lb")
			f.Put("Z", c.sets...)
			assert.InDeltaMapValues(t, c.want, shares(f.Sim), 3)
		})
	}
}

func TestMultiValueAnswersUpToEight(t *testing.T) {
	f := inProcess(t, Options{})
	f.AddHealthCheck("few", "many")
	for i := range 12 {
		f.Put("Z", Checked(MultiValue(Set("n.z", "A", 60, fmt.Sprint("192.0.2.", i)), fmt.Sprint(i)), map[bool]string{true: "few", false: "many"}[i < 2]))
	}
	assert.Len(t, f.Resolve("n.z", "A"), 8)
	f.SetHealth("many", false)
	assert.ElementsMatch(t, []string{"192.0.2.0", "192.0.2.1"}, f.Resolve("n.z", "A"))
	f.SetHealth("few", false)
	assert.Len(t, f.Resolve("n.z", "A"), 8)
}

func TestTheSeedFixesTheChoices(t *testing.T) {
	series := func(seed uint64) (answers []string) {
		f := inProcess(t, Options{Seed: seed})
		f.Put("Z", Weighted(a("n.z"), "1", 1), Weighted(Set("n.z", "A", 60, "192.0.2.2"), "2", 1))
		for range 30 {
			answers = append(answers, f.Resolve("n.z", "A")...)
		}
		return answers
	}
	assert.Equal(t, series(1), series(1))
	assert.NotEqual(t, series(1), series(2))
}

func TestQueriesOverTheNetwork(t *testing.T) {
	f := inProcess(t, Options{})
	long := `"` + strings.Repeat("x", 255) + `"`
	f.Put("Z", a("n.z"), a("*.wild.z"), a("deep.empty.wild.z"), a(`a\100b.z`), a("hidden.cut.z"), Set("cut.z", "NS", 60, "ns.test"),
		Set("in.z", "CNAME", 60, "N.z"), Set("out.z", "CNAME", 60, "lb.test"), Set("dangling.z", "CNAME", 60, "absent.z"),
		Set("n.z", "TXT", 60, `"a;b\101" "c"`), Set("long.z", "TXT", 60, long+" "+long+" "+long), Set("bad.z", "A", 60, "nonsense"))
	f.Put(f.AddZone("z", Private()), a("absent.z"))
	address, stop, err := f.ListenDNS("127.0.0.1:0")
	require.NoError(t, err)
	defer stop()
	ask := func(network, name string, typ uint16) *dns.Msg {
		reply, _, err := (&dns.Client{Net: network}).ExchangeContext(t.Context(), new(dns.Msg).SetQuestion(name, typ), address)
		require.NoError(t, err)
		return reply
	}
	const soa = "z. 900 IN SOA ns-1.route53sim.test. hostmaster.route53sim.test. 1 7200 900 1209600 86400"
	for question, want := range map[string]string{
		"N.z. A":            "NOERROR N.z. 60 IN A 192.0.2.1",
		"n.z. TXT":          `NOERROR n.z. 60 IN TXT "a;bA" "c"`,
		"n.z. AAAA":         "NOERROR " + soa,
		"absent.z. A":       "NXDOMAIN " + soa,
		"a.b.wild.z. A":     "NOERROR a.b.wild.z. 60 IN A 192.0.2.1",
		"empty.wild.z. A":   "NOERROR " + soa,
		"x.empty.wild.z. A": "NXDOMAIN " + soa,
		"a@b.z. A":          `NOERROR a\@b.z. 60 IN A 192.0.2.1`,
		"hidden.cut.z. A":   "NOERROR cut.z. 60 IN NS ns.test.",
		"in.z. A":           "NOERROR in.z. 60 IN CNAME N.z. N.z. 60 IN A 192.0.2.1",
		"in.z. CNAME":       "NOERROR in.z. 60 IN CNAME N.z.",
		"out.z. A":          "NOERROR out.z. 60 IN CNAME lb.test.",
		"dangling.z. A":     "NXDOMAIN dangling.z. 60 IN CNAME absent.z. " + soa,
		"bad.z. A":          "SERVFAIL",
		"other.test. A":     "REFUSED",
		". NS":              "REFUSED",
	} {
		for _, network := range []string{"udp", "tcp"} {
			name, typ, _ := strings.Cut(question, " ")
			reply := ask(network, name, dns.StringToType[typ])
			got := []string{dns.RcodeToString[reply.Rcode]}
			for _, rr := range append(reply.Answer, reply.Ns...) {
				got = append(got, strings.Fields(rr.String())...)
			}
			assert.Equal(t, want, strings.Join(got, " "), question)
		}
	}
	assert.True(t, ask("udp", "long.z.", dns.TypeTXT).Truncated)
	assert.Len(t, ask("tcp", "long.z.", dns.TypeTXT).Answer, 1)
}
