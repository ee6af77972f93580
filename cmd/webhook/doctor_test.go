package main

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func spell(findings []status.Finding) (out []string) {
	for _, f := range findings {
		out = append(out, strings.TrimSpace(f.Kind+" "+strings.TrimSuffix(f.Name, ".example.com")))
	}
	return out
}

// serveDNS starts a recursive server on loopback, whose answer depends on the first label of the name. It returns the flag for it.
func serveDNS(t *testing.T) string {
	conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	require.NoError(t, err)
	started := make(chan struct{})
	server := &dns.Server{PacketConn: conn, NotifyStartedFunc: func() { close(started) }, Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		q, reply := query.Question[0], new(dns.Msg).SetReply(query)
		label, _, _ := strings.Cut(strings.ToLower(q.Name), ".")
		head := dns.RR_Header{Name: q.Name, Rrtype: q.Qtype, Class: dns.ClassINET}
		switch reply.RecursionAvailable = label != "referred"; {
		case label == "live" && q.Qtype == dns.TypeA:
			reply.Answer = []dns.RR{&dns.A{Hdr: head, A: net.ParseIP("192.0.2.1")}}
		case label == "v6" && q.Qtype == dns.TypeAAAA:
			reply.Answer = []dns.RR{&dns.AAAA{Hdr: head, AAAA: net.ParseIP("2001:db8::1")}}
		case label == "gone" || label == "dualstack":
			reply.Rcode = dns.RcodeNameError
		case label == "failing":
			reply.Rcode = dns.RcodeServerFailure
		}
		_ = w.WriteMsg(reply) // the client would time out
	})}
	go func() { _ = server.ActivateAndServe() }()
	<-started
	t.Cleanup(func() { require.NoError(t, server.Shutdown()) })
	return "--dns-server=" + conn.LocalAddr().String()
}

func TestTheDoctorFindsTargetsThatNoLongerExist(t *testing.T) {
	a, server := newAccount(t), serveDNS(t)
	for _, label := range []string{"live", "v6", "gone", "empty", "failing", "referred", "dualstack.live"} {
		name := strings.ReplaceAll(label, ".", "-")
		a.Put(a.zone, aliasTo(name, "A", label+".us-east-1.elb.amazonaws.com"), claimSet("a-"+name, "retired"),
			sim.Set("c-"+name+".example.com", "CNAME", 300, strings.ToUpper(label[:1])+label[1:]+".example.net."), claimSet("cname-c-"+name, "retired"))
	}
	a.Put(a.zone, aliasTo("live", "AAAA", "live.us-east-1.elb.amazonaws.com"), claimSet("aaaa-live", "retired"),
		sim.Set("spare._domainkey.example.com", "CNAME", 300, "gone.example.net"))
	private := a.AddZone("example.org", sim.Private())
	a.Put(private, sim.Set("gone.example.org", "A", 300, "10.0.0.1"), sim.Set("listed.example.org", "CNAME", 300, "gone.example.org"),
		sim.Set("inside.example.org", "CNAME", 300, "gone.corp.example"), sim.Set("lb.example.org", "CNAME", 300, "gone.us-east-1.elb.amazonaws.com"))

	require.Contains(t, a.run(exitOK, "doctor --ignore=unowned"), "No problems found.")
	d := a.diagnose(exitProblems, "--ignore=unowned --resolve "+server)
	require.ElementsMatch(t, []string{"dangling gone", "dangling c-gone", "dangling empty", "dangling lb.example.org"}, spell(d.Problems))
	require.ElementsMatch(t, []string{"unknown failing", "unknown c-failing", "unknown referred", "unknown c-referred", "unknown inside.example.org"}, spell(d.Notices))
	require.Regexp(t, "(?s)unknown.*answered SERVFAIL.*No problems found", a.run(exitOK, "doctor failing.example.com "+server))

	a.run(exitOK, a.diagnose(exitProblems, "gone.example.com "+server).Problems[0].Fix+" --take-down --yes")
	require.False(t, a.has("gone"))
	require.Contains(t, a.run(exitFailed, "doctor --dns-server=127.0.0.1:dns"), "give an IP address")
}

func TestTheDoctorChecksAliasesWithinAZoneFromTheListing(t *testing.T) {
	a := newAccount(t)
	a.own("b", "kept", "lost")
	for _, target := range []string{"kept", "lost"} {
		a.Put(a.zone, sim.Alias("to-"+target+".example.com", "A", target+".example.com", a.zone, false), claimSet("a-to-"+target, "a"))
	}
	a.run(exitOK, "retire --from=b lost.example.com --take-down --yes")
	require.Equal(t, []string{"dangling to-lost"}, spell(a.diagnose(exitProblems, "--exclude-domains=kept.example.com").Problems))
}

func TestTheDoctorFindsReleasesThatHaveExpired(t *testing.T) {
	a := newAccount(t)
	for name, ends := range map[string]time.Duration{"running": time.Hour, "just": -time.Minute, "long": -time.Hour} {
		a.own("b,external-dns/released="+time.Now().Add(ends).UTC().Format(time.RFC3339), name)
	}
	d := a.diagnose(exitProblems, "")
	require.Equal(t, [][]string{{"expired long"}, {"expired just"}}, [][]string{spell(d.Problems), spell(d.Notices)})
	a.run(exitOK, d.Problems[0].Fix+" --yes")
	a.diagnose(exitOK, "")
	require.Equal(t, []bool{true, true, false}, []bool{a.has("running"), a.has("just"), a.has("long")})
}

func TestAMemberWithNoHealthSignalIsOnlyANotice(t *testing.T) {
	a := newAccount(t)
	a.AddHealthCheck("mine")
	a.member("plain", "b", 1)
	a.own("b", "simple")
	a.Put(a.zone, sim.Checked(sim.Weighted(address("checked"), "x", 1), "mine"), sim.Weighted(aliasTo("evaluated", "A", oldLB), "x", 1), sim.Failover(address("spare"), "x", "SECONDARY"))
	require.Equal(t, []string{"unchecked plain", "unchecked spare"}, spell(a.diagnose(exitOK, "--ignore=unowned").Notices))
	require.Contains(t, a.run(exitOK, "doctor --ignore=unowned"), "--cluster-health-check")
	require.Empty(t, a.diagnose(exitOK, "--ignore=unowned,unchecked").Notices)
}
