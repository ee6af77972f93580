package route53sim

import (
	"net"
	"net/netip"

	"github.com/miekg/dns"
)

const maxDatagram = 4_096

// ListenDNS serves [Sim.Answer] over UDP and TCP on a loopback address, until stop is called.
// It returns the address, since the port 0 stands for any that is free.
func (s *Sim) ListenDNS(address string) (bound string, stop func(), err error) {
	at, err := loopback(address)
	if err != nil {
		return "", nil, err
	}
	udp, tcp, err := listenBoth(at)
	for retries := 10; err != nil && at.Port() == 0 && retries > 0; retries-- { // a port that is free for UDP may be taken for TCP
		udp, tcp, err = listenBoth(at)
	}
	if err != nil {
		return "", nil, err
	}
	servers := []*dns.Server{{PacketConn: udp}, {Listener: tcp}}
	for _, server := range servers {
		started := make(chan struct{})
		server.Handler, server.NotifyStartedFunc = dns.HandlerFunc(s.serveDNS), func() { close(started) }
		go func() { _ = server.ActivateAndServe() }() // it has its socket, and so ends only by stop
		<-started
	}
	return udp.LocalAddr().String(), func() {
		for _, server := range servers {
			_ = server.Shutdown() // fails only when called twice
		}
	}, nil
}

func listenBoth(at netip.AddrPort) (*net.UDPConn, *net.TCPListener, error) {
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
	if err != nil {
		return nil, nil, err
	}
	tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort(udp.LocalAddr().String())))
	if err != nil {
		_ = udp.Close()
		return nil, nil, err
	}
	return udp, tcp, nil
}

func (s *Sim) serveDNS(w dns.ResponseWriter, query *dns.Msg) {
	reply, size := s.Answer(query), dns.MinMsgSize
	if options := query.IsEdns0(); options != nil {
		size = min(int(options.UDPSize()), maxDatagram)
		reply.SetEdns0(maxDatagram, false)
	}
	if w.LocalAddr().Network() == "tcp" {
		size = dns.MaxMsgSize
	}
	reply.Truncate(size)
	_ = w.WriteMsg(reply) // fails only if the caller has gone
}
