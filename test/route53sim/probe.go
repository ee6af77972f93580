package route53sim

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// The Developer Guide's "How Amazon Route 53 determines whether a health check is healthy".
const (
	tcpConnectTime  = 10 * time.Second
	httpConnectTime = 4 * time.Second
	replyTime       = 2 * time.Second
	searchedBytes   = 5_120
)

// loopback parses an IP address and port, and refuses any that is not on loopback.
func loopback(address string) (netip.AddrPort, error) {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil || !parsed.Addr().IsLoopback() {
		return netip.AddrPort{}, fmt.Errorf("%q is not a loopback IP address and port; give one such as 127.0.0.1:8080", address)
	}
	return parsed, nil
}

// MapHost sends the probes of a host, which is a check's IP address or else its domain name, to a
// loopback address and port. With "host:port", it does so for checks of that port only. Nothing
// else is ever resolved or dialled: a host that is not mapped is unreachable.
func (s *Sim) MapHost(host, address string) error {
	to, err := loopback(address)
	if err != nil {
		return err
	}
	from := endpoint{host: Canonical(host)}
	if name, port, err := net.SplitHostPort(host); err == nil {
		from = endpoint{Canonical(name), port}
	}
	s.locked(func() { s.endpoints[from] = to })
	return nil
}

// endpoint is a canonical host, and a port or "" for all.
type endpoint struct{ host, port string }

// Probe runs one round: it asks the endpoint of every enabled check once, and waits for all. A check
// starts healthy, and changes sides after as many rounds in a row as its failure threshold.
func (s *Sim) Probe(ctx context.Context) {
	var round sync.WaitGroup
	defer round.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.checks {
		config := &c.Config // never modified
		if !c.exists() || !hasEndpoint(config.Type) || *config.Disabled {
			continue
		}
		host := Canonical(*cmp.Or(config.IPAddress, config.FullyQualifiedDomainName))
		address := cmp.Or(s.endpoints[endpoint{host, strconv.Itoa(int(*config.Port))}], s.endpoints[endpoint{host: host}])
		round.Go(func() {
			if passed := address.IsValid() && probe(ctx, config, address); ctx.Err() == nil {
				s.locked(func() { c.observe(passed) })
			}
		})
	}
}

// ProbeEvery runs rounds, with a pause between them in place of each check's request interval, until stop is called.
func (s *Sim) ProbeEvery(pause time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for sleep(ctx, pause) == nil {
			s.Probe(ctx)
		}
	})
	return func() { cancel(); running.Wait() }
}

var reports = map[bool]string{true: "Success: HTTP Status Code 200, OK", false: "Failure: Connection timed out"}

func (c *check) observe(passed bool) {
	c.report = reports[passed]
	if passed != c.failing {
		c.dissent = 0
	} else if c.dissent++; c.dissent >= *c.Config.FailureThreshold {
		c.failing, c.dissent = !passed, 0
	}
}

// SetHealth says whether a check's endpoint passes, as if enough rounds had found so. Later rounds
// can change that again, unless the check is from [Sim.AddHealthCheck]. It panics if there is no such check.
func (s *Sim) SetHealth(id string, passes bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.checks[id]
	if !c.exists() {
		panic(fmt.Sprintf("route53sim: no health check has the id %q; HealthChecks lists those that exist", id))
	}
	c.failing, c.dissent, c.report = !passes, 0, reports[passes]
}

func (c *check) healthy() bool { return (!c.failing || *c.Config.Disabled) != *c.Config.Inverted }

// probe speaks on one connection of its own, so neither a proxy nor a redirect can lead it elsewhere.
func probe(ctx context.Context, c *types.HealthCheckConfig, address netip.AddrPort) bool {
	dialer := net.Dialer{Timeout: httpConnectTime}
	if c.Type == types.HealthCheckTypeTcp {
		dialer.Timeout = tcpConnectTime
	}
	conn, err := dialer.DialContext(ctx, "tcp", address.String())
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	if c.Type == types.HealthCheckTypeTcp {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, replyTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	return passesHTTP(conn, c)
}

func passesHTTP(conn net.Conn, c *types.HealthCheckConfig) bool {
	host, usualPort := strings.TrimSuffix(*cmp.Or(c.FullyQualifiedDomainName, c.IPAddress), "."), int32(80)
	if speaksTLS(c.Type) {
		config := &tls.Config{InsecureSkipVerify: true} //nolint:gosec // Route 53 verifies no certificate
		if *c.EnableSNI {
			config.ServerName = host
		}
		conn, usualPort = tls.Client(conn, config), 443
	}
	if *c.Port != usualPort {
		host = net.JoinHostPort(host, strconv.Itoa(int(*c.Port)))
	}
	path := "/" + strings.TrimPrefix(aws.ToString(c.ResourcePath), "/")
	if strings.ContainsAny(host+path, " \r\n") {
		return false
	}
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: route53sim\r\nConnection: close\r\n\r\n", path, host); err != nil {
		return false
	}
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // closing it would read it to its end; the caller closes the connection
	if err != nil || reply.StatusCode < http.StatusOK || reply.StatusCode >= http.StatusBadRequest {
		return false
	}
	if !searchesBody(c.Type) {
		return true
	}
	body, _ := io.ReadAll(io.LimitReader(reply.Body, searchedBytes)) // what came in time counts
	return bytes.Contains(body, []byte(*c.SearchString))
}
