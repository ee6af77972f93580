package record

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/miekg/dns"
)

// Limits of one set (Route 53 Developer Guide, "Quotas").
const (
	MaxValues      = 400
	MaxValueLength = 4000
)

// examples holds a valid value of every type that is managed. None leads anywhere.
var examples = map[string]string{
	A:       "192.0.2.1",
	AAAA:    "2001:db8::1",
	"CAA":   `0 issue "ca.invalid"`,
	CNAME:   "host.invalid",
	"DNAME": "host.invalid",
	"DS":    "1 13 1 0123456789ABCDEF0123456789ABCDEF01234567",
	"HTTPS": `1 host.invalid. alpn="h2"`,
	"MX":    "10 mail.invalid",
	"NAPTR": `100 10 "S" "SIP+D2U" "" _sip._udp.host.invalid.`,
	NS:      "ns.invalid",
	"PTR":   "host.invalid",
	"SRV":   "10 5 443 host.invalid.",
	"SSHFP": "1 1 0123456789ABCDEF0123456789ABCDEF01234567",
	"SVCB":  "1 host.invalid.",
	"TLSA":  "3 1 0 0123456789abcdef",
	TXT:     `"text"`,
}

// Types lists the record types that are managed, sorted.
func Types() []string { return slices.Sorted(maps.Keys(examples)) }

// Example returns a valid value of the type, or "" if the type is not managed.
func Example(recordType string) string { return examples[recordType] }

// ParseValue checks one value of a set and returns its one spelling.
func ParseValue(recordType, value string) (string, error) {
	if len(value) > MaxValueLength {
		return "", fmt.Errorf("a value is longer than Route 53's %d characters; shorten it", MaxValueLength)
	}
	parsed, err := parseValue(recordType, value)
	switch {
	case err != nil:
		return "", fmt.Errorf("%q is not a valid %s value (%w); write it like %s", value,
			recordType, err, examples[recordType])
	case len(parsed) > MaxValueLength:
		return "", fmt.Errorf("once quoted, a value is longer than Route 53's %d characters; shorten it",
			MaxValueLength)
	}
	return parsed, nil
}

func parseValue(recordType, value string) (string, error) {
	switch recordType {
	case TXT:
		if parts, ok := Unquote(value); ok {
			return Quote(parts...), nil
		}
		return Quote(value), nil
	case A, AAAA:
		addr, err := netip.ParseAddr(strings.TrimSpace(value))
		if err != nil || addr.Is4() != (recordType == A) || addr.Zone() != "" {
			return "", errors.New("not an address of that family")
		}
		return addr.String(), nil
	case CNAME, NS, "PTR", "DNAME":
		return ParseName(value)
	}
	return parseFields(recordType, strings.TrimSpace(value))
}

// parseFields reads the types whose values have several fields, as a zone file has them.
func parseFields(recordType, value string) (string, error) {
	if value == "" || strings.HasPrefix(value, `\#`) || strings.ContainsFunc(value, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return "", errors.New("empty, or not plain text")
	}
	zone := dns.NewZoneParser(strings.NewReader(". 0 IN "+recordType+" "+value+"\n"), ".", "")
	rr, ok := zone.Next()
	if !ok || zone.Comment() != "" {
		return "", errors.New("a field is missing, extra or out of range")
	}
	var err error
	switch r := rr.(type) {
	case *dns.MX:
		// external-dns strips this dot when it reads a zone, and deletes by the stripped value.
		if r.Mx, err = absolute(r.Mx); r.Mx != "." {
			r.Mx = strings.TrimSuffix(r.Mx, ".")
		}
		return fmt.Sprintf("%d %s", r.Preference, r.Mx), err
	case *dns.SRV:
		r.Target, err = absolute(r.Target)
		return fmt.Sprintf("%d %d %d %s", r.Priority, r.Weight, r.Port, r.Target), err
	case *dns.NAPTR:
		r.Replacement, err = absolute(r.Replacement)
	case *dns.HTTPS:
		r.Target, err = absolute(r.Target)
	case *dns.SVCB:
		r.Target, err = absolute(r.Target)
	case *dns.CAA:
		r.Tag = strings.ToLower(r.Tag)
	}
	// The parser lets a last field be missing, and does not look inside a hex one.
	text := strings.TrimPrefix(rr.String(), rr.Header().String())
	_, packErr := dns.PackRR(rr, make([]byte, dns.Len(rr)+1), 0, nil, false)
	if packErr != nil || text != strings.TrimSpace(text) {
		return "", errors.New("a field is missing or malformed")
	}
	return text, err
}

func absolute(host string) (string, error) {
	if host == "." {
		return host, nil
	}
	name, err := ParseName(host)
	if err == nil && strings.Contains(name, `\`) { // a zone file reads escapes as decimal, and Route 53 as octal
		err = errors.New("its host may hold only letters, digits, - and _")
	}
	return name + ".", err
}
