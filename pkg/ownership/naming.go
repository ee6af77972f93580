package ownership

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/external-dns/registry/mapper"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

const (
	typeTemplate   = "%{record_type}"
	fallbackPrefix = "_claim-"
	peaksPrefix    = "_guard-peaks-"
	untyped        = "" // the claim name of external-dns before v0.18, which has no type in it
)

// Naming maps records to the names of their claims, and back.
type Naming struct {
	registry mapper.AffixNameMapper
	wildcard string
	forms    []form // one for each type, then the untyped one
	// others has the namings under which claims count too.
	others []*Naming
}

// form is what a claim of one type puts around the first label of its record's name.
type form struct{ recordType, before, after string }

// reading is a record that a claim's name may refer to.
type reading struct{ name, recordType string }

var plainAffix = regexp.MustCompile(`^([\w.*-]|%\{record_type\})*$`)

// CheckAffixes says why a prefix or suffix, and a wildcard replacement, cannot be part of a name.
func CheckAffixes(affix, wildcard string) error {
	switch {
	case !plainAffix.MatchString(affix):
		return fmt.Errorf("--txt-prefix or --txt-suffix is %q; use only letters, digits, dots, - and _, and %s", affix, typeTemplate)
	case !plainAffix.MatchString(wildcard) || strings.ContainsAny(wildcard, ".%"):
		return fmt.Errorf("--txt-wildcard-replacement is %q; use only letters, digits, - and _", wildcard)
	}
	return nil
}

// NewNaming takes the controller's --txt-prefix, --txt-suffix and --txt-wildcard-replacement.
func NewNaming(prefix, suffix, wildcard string) Naming {
	n := Naming{registry: mapper.NewAffixNameMapper(prefix, suffix, wildcard), wildcard: record.Fragment(wildcard)}
	prefix, suffix = strings.ToLower(prefix), strings.ToLower(suffix)
	for _, t := range append(record.Types(), untyped) {
		lower := strings.ToLower(t)
		before, after := strings.ReplaceAll(prefix, typeTemplate, lower), strings.ReplaceAll(suffix, typeTemplate, lower)
		if t != untyped && !strings.Contains(prefix+suffix, typeTemplate) {
			before += lower + "-"
		}
		n.forms = append(n.forms, form{t, record.Fragment(before), record.Fragment(after)})
	}
	return n
}

// Also returns the naming with one more under which claims count, unless it has that already.
func (n Naming) Also(prefix, suffix string) Naming {
	other := NewNaming(prefix, suffix, n.wildcard)
	if !slices.Equal(other.forms, n.forms) && !slices.ContainsFunc(n.others, func(o *Naming) bool { return slices.Equal(o.forms, other.forms) }) {
		n.others = append(slices.Clip(n.others), &other)
	}
	return n
}

// Others returns the namings that [Naming.Also] added.
func (n Naming) Others() []*Naming { return slices.Clone(n.others) }

// each yields the naming itself, and then the others.
func (n *Naming) each(yield func(*Naming) bool) {
	if !yield(n) {
		return
	}
	for _, other := range n.others {
		if !yield(other) {
			return
		}
	}
}

// Standard returns the name that the registry gives a claim, whether or not
// Route 53 can store it. An empty type gives the old untyped name.
func (n Naming) Standard(name, recordType string) string {
	if recordType != untyped {
		return record.Name(n.registry.ToTXTName(name, recordType))
	}
	f := n.forms[len(n.forms)-1]
	first, _, _ := strings.Cut(name, ".")
	rest := name[len(first):]
	if first == "*" && n.wildcard != "" {
		first = n.wildcard
	}
	if f.before == "" && f.after == "" && first != n.wildcard {
		return name
	}
	return f.before + first + f.after + rest
}

// gives reports whether any of the namings gives a record's claim this name.
func (n *Naming) gives(name, recordType, claim string) bool {
	return slices.ContainsFunc(slices.Collect(n.each), func(n *Naming) bool { return n.Standard(name, recordType) == claim })
}

// within returns the key of the record's standard claim of the given type, if the zone can hold it.
func (n Naming) within(zone string, key record.Key, recordType string) (record.Key, bool) {
	name := n.Standard(key.Name, recordType)
	return record.Key{Name: name, Type: record.TXT, ID: key.ID}, record.InZone(name, zone) && record.CheckName(name) == nil
}

// own returns the key of the claim that is named after the record's own type:
// the standard one, or else the fallback.
func (n Naming) own(zone string, key record.Key) record.Key {
	claim, ok := n.within(zone, key, key.Type)
	if !ok {
		return fallback(zone, key, key.Name)
	}
	return claim
}

// apart returns a fallback key that the record shares with no sibling, so its claim can be routed in any way.
func apart(zone string, key record.Key) record.Key { return fallback(zone, key, key.Name+" "+key.ID) }

func fallback(zone string, key record.Key, hashed string) record.Key {
	sum := sha256.Sum256([]byte(hashed))
	return record.Key{Name: fallbackPrefix + strings.ToLower(key.Type) + "-" + hex.EncodeToString(sum[:8]) + "." + zone, Type: record.TXT, ID: key.ID}
}

// readings lists every record whose standard claim has this name, under any of the namings.
func (n Naming) readings(claim string) []reading {
	var out []reading
	for _, f := range n.forms {
		rest, ok := strings.CutPrefix(claim, f.before)
		if !ok {
			continue
		}
		label, _, _ := strings.Cut(rest, ".")
		glued, _, _ := strings.Cut(f.after, ".")
		first := strings.TrimSuffix(label, glued)
		tail, ok := strings.CutPrefix(rest[len(first):], f.after)
		if !ok || first == "" || tail != "" && tail[0] != '.' {
			continue
		}
		if first != "*" || n.wildcard == "" {
			out = append(out, reading{first + tail, f.recordType})
		}
		if first == n.wildcard {
			out = append(out, reading{"*" + tail, f.recordType})
		}
	}
	for _, other := range n.others {
		out = append(out, only(other.readings(claim), func(rd reading) bool { return !slices.Contains(out, rd) })...)
	}
	return out
}

// typedReadings leaves out the untyped reading.
func (n Naming) typedReadings(claim string) []reading {
	return slices.DeleteFunc(n.readings(claim), func(r reading) bool { return r.recordType == untyped })
}

// Recognises reports whether a claim of this name can be ours to read.
func (n Naming) Recognises(claim string) bool { return len(n.readings(claim)) > 0 }

// IsFallback reports whether the claim name is one that only the sidecar uses.
func IsFallback(claim string) bool { return strings.HasPrefix(claim, fallbackPrefix) }

// PeaksKey returns the set in which the deletion guard keeps, for its window, how many names we have had.
func (r *Rules) PeaksKey(zone record.Zone) record.Key {
	sum := sha256.Sum256([]byte(r.Owner + " " + r.Cluster))
	return record.Key{Name: peaksPrefix + hex.EncodeToString(sum[:8]) + "." + zone.Name, Type: record.TXT}
}

func isPeaks(name string) bool { return strings.HasPrefix(name, peaksPrefix) }

// untypedCovers lists the types that an untyped claim covers. The registry
// leaves out AAAA. TXT and the newer types are left out here, so that a
// hand-made SPF or CAA beside an old record is never taken for ours.
var untypedCovers = []string{record.A, record.CNAME, record.NS, "MX", "SRV", "NAPTR", "PTR"}
