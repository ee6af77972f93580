package status

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"
)

const (
	// queriesAtOnce bounds the load on the DNS server.
	queriesAtOnce = 16
	queryAttempts = 2
	// mostSilences in a row end the asking, or a server that is down would cost seconds for each of thousands of names.
	mostSilences = 2 * queriesAtOnce * queryAttempts
)

// Resolver asks one recursive DNS server whether names exist. Go's own
// cannot tell a missing name from one with no address.
type Resolver struct {
	Server  netip.AddrPort
	Timeout time.Duration
}

// NewResolver takes an IP address with or without a port. With none, it takes the first server of a resolv.conf.
func NewResolver(server, resolvConf string) (*Resolver, error) {
	const port, timeout = 53, 2 * time.Second
	if server == "" {
		conf, err := dns.ClientConfigFromFile(resolvConf)
		if err != nil || len(conf.Servers) == 0 {
			return nil, fmt.Errorf("%s names no DNS server; give one with --dns-server", resolvConf)
		}
		server = conf.Servers[0]
	}
	if addr, err := netip.ParseAddr(strings.Trim(server, "[]")); err == nil {
		return &Resolver{netip.AddrPortFrom(addr, port), timeout}, nil
	}
	addr, err := netip.ParseAddrPort(server)
	if err != nil || addr.Port() == 0 {
		return nil, fmt.Errorf("--dns-server is %q; give an IP address, like 10.0.0.2 or 10.0.0.2:53", server)
	}
	return &Resolver{addr, timeout}, nil
}

// existence is what DNS says of a name.
type existence int

const (
	unknown existence = iota
	missing
	addressless
	addressed
)

// answer has an error if its existence is unknown.
type answer struct {
	existence
	err error
}

// resolution is one run of queries.
type resolution struct {
	*Resolver
	silences, done atomic.Int64
}

// all asks about each name.
func (r *resolution) all(ctx context.Context, names []string) map[string]answer {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(queriesAtOnce)
	answers := map[string]answer{}
	for _, name := range names {
		group.Go(func() error {
			found := r.lookUp(ctx, name)
			r.done.Add(1)
			mu.Lock()
			defer mu.Unlock()
			answers[name] = found
			return nil
		})
	}
	_ = group.Wait() // none fails
	return answers
}

// lookUp asks for the A first: the AAAA of a live load balancer is often empty. Route 53 takes "dualstack." before
// any balancer's name, so one that is missing with that is asked for without.
func (r *resolution) lookUp(ctx context.Context, name string) answer {
	found := r.ask(ctx, name, dns.TypeA)
	if plain, ok := strings.CutPrefix(name, "dualstack."); ok && found.existence == missing {
		return r.lookUp(ctx, plain)
	}
	if found.existence == addressless {
		if v6 := r.ask(ctx, name, dns.TypeAAAA); v6.existence != missing {
			return v6
		}
	}
	return found
}

func (r *resolution) ask(ctx context.Context, name string, recordType uint16) answer {
	if _, valid := dns.IsDomainName(name); !valid {
		return answer{unknown, errors.New("it is no name that can be asked for")}
	}
	client, err := dns.Client{Timeout: r.Timeout}, fmt.Errorf("%s had stopped answering", r.Server)
	for attempt := 0; attempt < queryAttempts && r.silences.Load() < mostSilences && ctx.Err() == nil; attempt++ {
		var reply *dns.Msg
		reply, _, err = client.ExchangeContext(ctx, new(dns.Msg).SetQuestion(dns.Fqdn(name), recordType),
			r.Server.String())
		if err == nil {
			r.silences.Store(0)
			return r.read(reply, recordType)
		}
		r.silences.Add(1)
		if isTimeout(err) {
			err = fmt.Errorf("%s did not answer in %s", r.Server, r.Timeout)
		}
	}
	return answer{unknown, err}
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

func (r *resolution) read(reply *dns.Msg, recordType uint16) answer {
	switch {
	case reply.Rcode == dns.RcodeNameError:
		return answer{existence: missing}
	case reply.Rcode != dns.RcodeSuccess:
		return answer{unknown, fmt.Errorf("%s answered %s", r.Server, dns.RcodeToString[reply.Rcode])}
	case reply.Truncated: // it has more addresses than fit
		return answer{existence: addressed}
	}
	for _, rr := range reply.Answer {
		if rr.Header().Rrtype == recordType {
			return answer{existence: addressed}
		}
	}
	if !reply.RecursionAvailable && (!reply.Authoritative || len(reply.Answer) > 0) {
		return answer{unknown, fmt.Errorf("%s does not look up names for others", r.Server)}
	}
	return answer{existence: addressless}
}
