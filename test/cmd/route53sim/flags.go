package main

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

type flags struct {
	Listen      string   `default:"127.0.0.1:4566" help:"Address to listen on. Nothing is authenticated."`
	Zone        []string `placeholder:"NAME" help:"Public zone to create; repeatable. With no zone at all, example.com is created."`
	PrivateZone []string `placeholder:"NAME" help:"Private zone to create; repeatable."`
	HealthCheck []string `placeholder:"ID" help:"Health check that exists; repeatable."`
	Reading     []string `placeholder:"NAME" help:"Field of route53sim.Readings to turn on; repeatable."`

	CheckQuota      uint16            `group:"Health checks and DNS" default:"200" placeholder:"N" help:"How many health checks an account may hold (default: 200)."`
	DNSListen       string            `group:"Health checks and DNS" name:"dns-listen" placeholder:"ADDRESS" help:"Answer DNS queries on this loopback address, such as 127.0.0.1:5353."`
	Seed            uint64            `group:"Health checks and DNS" placeholder:"N" help:"Seed for the choice among a group's members."`
	Host            map[string]string `group:"Health checks and DNS" placeholder:"HOST=ADDRESS" help:"Probe the checks of HOST, or HOST:PORT, at this loopback address and port; repeatable. Any other host is unreachable."`
	ProbeEvery      time.Duration     `group:"Health checks and DNS" placeholder:"D" help:"Probe every check's endpoint this often. Without it, every check stays healthy."`
	AliasTarget     map[string]string `group:"Health checks and DNS" placeholder:"NAME=IP,..." help:"Addresses of a load balancer or other outside alias target; repeatable."`
	UnhealthyTarget []string          `group:"Health checks and DNS" placeholder:"NAME" help:"Alias target that is unhealthy; repeatable."`
	UnhealthyCheck  []string          `group:"Health checks and DNS" placeholder:"ID" help:"Health check that exists and is unhealthy; repeatable."`

	PageSize    uint16        `group:"Faults" placeholder:"N" help:"End each page after N items."`
	Lag         time.Duration `group:"Faults" placeholder:"D" help:"Serve reads from the zone as it was D ago."`
	TornPages   time.Duration `group:"Faults" placeholder:"D" help:"Serve a listing's later pages, but not its first, from D ago."`
	Latency     time.Duration `group:"Faults" placeholder:"D" help:"Make each call take D."`
	MaxErrors   uint16        `group:"Faults" placeholder:"N" help:"List only the first N problems of a rejected batch."`
	RateLimits  bool          `group:"Faults" help:"Apply AWS's request and change limits."`
	SlowWrites  time.Duration `group:"Faults" placeholder:"D" help:"Answer PriorRequestNotComplete for D after each write."`
	LoseReplies uint16        `group:"Faults" placeholder:"N" help:"Apply the first N writes, but drop their connections."`
	LateWrites  uint16        `group:"Faults" placeholder:"N" help:"Drop the connections of the first N writes, and apply them after --late-by."`
	LateBy      time.Duration `group:"Faults" default:"30s" help:"How late a late write is."`
	Deny        []string      `group:"Faults" placeholder:"NAME" help:"Answer 403 for the zones of this name; repeatable."`
	Outage      bool          `group:"Faults" help:"Answer every call with 503."`
	Hang        bool          `group:"Faults" help:"Answer no call."`
}

func (f flags) simulator() (*route53sim.Sim, error) {
	if min(f.Lag, f.TornPages, f.Latency, f.SlowWrites, f.ProbeEvery) < 0 || f.LateBy <= 0 {
		return nil, errors.New("a duration is out of range; give one above zero, such as 5s")
	}
	var readings route53sim.Readings
	known := route53sim.OppositeReadings().Names()
	for _, name := range f.Reading {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("--reading=%s is unknown; choose from %s", name, strings.Join(known, ", "))
		}
		reflect.ValueOf(&readings).Elem().FieldByName(name).SetBool(true)
	}
	sim := route53sim.New(route53sim.Options{Readings: readings, RateLimits: f.RateLimits, MaxErrors: int(f.MaxErrors), Seed: f.Seed})
	f.addFaults(sim)
	return sim, errors.Join(f.addZones(sim), f.addChecks(sim), f.addTargets(sim))
}

func (f flags) addChecks(sim *route53sim.Sim) error {
	sim.HealthCheckQuota(int(f.CheckQuota))
	sim.AddHealthCheck(slices.Concat(f.HealthCheck, f.UnhealthyCheck)...)
	for _, id := range f.UnhealthyCheck {
		sim.SetHealth(id, false)
	}
	for host, address := range f.Host {
		if err := sim.MapHost(host, address); err != nil {
			return fmt.Errorf("--host=%s: %w", host, err)
		}
	}
	if len(f.Host) > 0 && f.ProbeEvery == 0 {
		return errors.New("--host has no effect unless checks are probed; add --probe-every=1s")
	}
	return nil
}

func (f flags) addTargets(sim *route53sim.Sim) error {
	addresses := map[string][]string{}
	for name, list := range f.AliasTarget {
		name = route53sim.Canonical(name)
		for address := range strings.SplitSeq(list, ",") {
			parsed, err := netip.ParseAddr(strings.TrimSpace(address))
			if err != nil {
				return fmt.Errorf("--alias-target=%s: %q is no IP address; give a list such as 192.0.2.1,192.0.2.2", name, address)
			}
			addresses[name] = append(addresses[name], parsed.String())
		}
		sim.SetAliasTarget(name, true, addresses[name]...)
	}
	for _, name := range f.UnhealthyTarget {
		sim.SetAliasTarget(name, false, addresses[route53sim.Canonical(name)]...)
	}
	return nil
}

func (f flags) addZones(sim *route53sim.Sim) error {
	if len(f.Zone)+len(f.PrivateZone) == 0 {
		f.Zone = []string{"example.com"}
	}
	ids := map[string][]string{}
	for i, name := range slices.Concat(f.Zone, f.PrivateZone) {
		if _, ok := dns.IsDomainName(name); !ok || name == "." {
			return fmt.Errorf("%q cannot be a zone; give a name such as example.com", name)
		}
		var options []route53sim.ZoneOption
		if i >= len(f.Zone) {
			options = append(options, route53sim.Private())
		}
		name = route53sim.Canonical(name)
		ids[name] = append(ids[name], sim.AddZone(name, options...))
	}
	for _, name := range f.Deny {
		denied := ids[route53sim.Canonical(name)]
		if len(denied) == 0 {
			return fmt.Errorf("--deny=%s names no zone; add it with --zone or --private-zone", name)
		}
		for _, id := range denied {
			sim.Deny(id)
		}
	}
	return nil
}

func (f flags) addFaults(sim *route53sim.Sim) {
	sim.ShortPages(int(f.PageSize))
	sim.LagReadsBy(f.Lag)
	sim.Inject(route53sim.Match{Continues: true}, route53sim.Fault{LagTime: f.TornPages})
	sim.Latency(f.Latency)
	sim.SlowWrites(f.SlowWrites)
	if f.LoseReplies > 0 {
		sim.LoseReplies(int(f.LoseReplies))
	}
	if f.LateWrites > 0 {
		sim.DelayWrites(int(f.LateWrites), f.LateBy)
	}
	if f.Outage {
		sim.Outage()
	}
	if f.Hang {
		sim.Hang()
	}
}
