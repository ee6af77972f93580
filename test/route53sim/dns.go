package route53sim

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/miekg/dns"
)

const maxCNAMEs = 8

// Resolve answers one query in process, and returns the data of the answer section: addresses,
// or a CNAME's target and then whatever the same zone holds for that.
func (s *Sim) Resolve(name, typ string) (values []string) {
	for _, rr := range s.Answer(new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.StringToType[typ])).Answer {
		values = append(values, strings.TrimPrefix(rr.String(), rr.Header().String()))
	}
	return values
}

// Answer replies to a DNS query as the name servers of the closest public zone would, or else as the
// closest private zone. It is no request: it meets no hook, and is not counted.
func (s *Sim) Answer(query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	if query.Opcode != dns.OpcodeQuery || len(query.Question) != 1 || query.Question[0].Qclass != dns.ClassINET {
		return reply.SetRcode(query, dns.RcodeNotImplemented)
	}
	owner, typ := query.Question[0].Name, types.RRType(dns.TypeToString[query.Question[0].Qtype])
	s.mu.Lock()
	defer s.mu.Unlock()
	z := s.zoneOf(fromDNS(owner))
	if z == nil {
		return reply.SetRcode(query, dns.RcodeRefused)
	}
	if z.queried == nil {
		z.queried = map[[2]string]time.Time{}
	}
	z.queried[[2]string{fromDNS(owner), string(typ)}] = time.Now()
	if err := (chooser{s, z}).answer(reply, owner, typ); err != nil {
		return new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
	}
	return reply
}

func (s *Sim) zoneOf(name string) (closest *zone) {
	for _, id := range slices.Sorted(maps.Keys(s.zones)) {
		z := s.zones[id]
		if within(name, z.name) && (closest == nil || closest.private && !z.private || closest.private == z.private && len(z.name) > len(closest.name)) {
			closest = z
		}
	}
	return closest
}

// answer fills in a reply. It fails if a value is malformed, which Put allows.
func (c chooser) answer(reply *dns.Msg, owner string, typ types.RRType) error {
	if cut := c.cutAbove(fromDNS(owner)); cut != "" {
		return c.add(&reply.Ns, toDNS(cut), types.RRTypeNs, c.group(cut, types.RRTypeNs))
	}
	reply.Authoritative = true
	for range maxCNAMEs {
		source, found := c.sourceOf(fromDNS(owner))
		cname, had := c.group(source, types.RRTypeCname), len(reply.Answer)
		if !found {
			reply.Rcode = dns.RcodeNameError
		}
		answered := typ
		if len(cname) > 0 {
			answered = types.RRTypeCname
		}
		if err := c.add(&reply.Answer, owner, answered, c.group(source, answered)); err != nil {
			return err
		}
		if len(reply.Answer) == had {
			return c.add(&reply.Ns, toDNS(c.zone.name), types.RRTypeSoa, c.group(c.zone.name, types.RRTypeSoa))
		}
		next, ok := reply.Answer[had].(*dns.CNAME)
		if !ok || typ == types.RRTypeCname || c.zoneOf(fromDNS(next.Target)) != c.zone || c.cutAbove(fromDNS(next.Target)) != "" {
			break
		}
		owner = next.Target
	}
	return nil
}

func parent(name string) string {
	_, rest, _ := strings.Cut(name, ".")
	return rest
}

// cutAbove returns the highest delegation at or above a name in the zone, or "".
func (c chooser) cutAbove(name string) (cut string) {
	for ; name != c.zone.name; name = parent(name) {
		if len(c.group(name, types.RRTypeNs)) > 0 {
			cut = name
		}
	}
	return cut
}

// sourceOf returns the name whose sets answer for a name: itself, or the wildcard of its closest
// encloser (RFC 4592).
func (c chooser) sourceOf(name string) (source string, found bool) {
	encloser := name
	for encloser != c.zone.name && !c.holdsAtOrBelow(encloser) {
		encloser = parent(encloser)
	}
	if encloser == name {
		return name, true
	}
	return "*." + encloser, c.holdsAtOrBelow("*." + encloser)
}

func (c chooser) holdsAtOrBelow(name string) bool {
	start := c.readings.sortKey(name)
	next := c.zone.now().from(key{name: start}, 1)
	return len(next) == 1 && strings.HasPrefix(next[0].name, start)
}

// add appends to a section what a group answers.
func (c chooser) add(section *[]dns.RR, owner string, typ types.RRType, group []*RecordSet) error {
	for _, d := range c.data(group, 0) {
		parser := dns.NewZoneParser(strings.NewReader(fmt.Sprintf(". %d IN %s %s", d.ttl, typ, toDNS(d.value))), ".", "")
		rr, ok := parser.Next()
		if !ok {
			return cmp.Or(parser.Err(), dns.ErrRdata)
		}
		rr.Header().Name = owner
		*section = append(*section, rr)
	}
	return nil
}

var escapes = regexp.MustCompile(`\\(?:[0-3][0-7]{2}|.)`)

// toDNS turns Route 53's octal escapes into the decimal ones of a zone file.
func toDNS(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(escape string) string {
		if b, ok := octalEscape(escape); ok {
			return fmt.Sprintf(`\%03d`, b)
		}
		return escape
	})
}

// fromDNS returns the canonical form of a name from a DNS message, or "" if it is malformed.
func fromDNS(name string) string {
	packed := make([]byte, maxNameBytes+1)
	if _, err := dns.PackDomainName(name, packed, 0, nil, false); err != nil {
		return ""
	}
	var parts []string
	for n := int(packed[0]); n > 0; n = int(packed[0]) {
		parts, packed = append(parts, string(packed[1:1+n])), packed[1+n:]
	}
	return Canonical(joinLabels(parts, needsEscape))
}
