package claim

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/external-dns/registry/mapper"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

const (
	TypeTemplate   = "%{record_type}"
	fallbackPrefix = "_claim-"
	peaksPrefix    = "_guard-peaks-"
	Untyped        = "" // the claim name of external-dns before v0.18, which has no type in it
)

// Naming maps records to the names of their claims, and back.
type Naming struct {
	registry mapper.AffixNameMapper
	wildcard string
	affixes  []affix // one for each type, then the untyped one
	// others has the namings under which claims count too.
	others []*Naming
}

// affix is what a claim of one type puts around the first label of its record's name.
type affix struct{ recordType, before, after string }

// Reading is a record that a claim's name may refer to.
type Reading struct{ Name, RecordType string }

var plainAffix = regexp.MustCompile(`^([\w.*-]|%\{record_type\})*$`)

// CheckAffixes says why a prefix or suffix, and a wildcard replacement, cannot be part of a name.
func CheckAffixes(affix, wildcard string) error {
	switch {
	case !plainAffix.MatchString(affix):
		return fmt.Errorf("--txt-prefix or --txt-suffix is %q; use only letters, digits, dots, - and _, and %s",
			affix, TypeTemplate)
	case !plainAffix.MatchString(wildcard) || strings.ContainsAny(wildcard, ".%"):
		return fmt.Errorf("--txt-wildcard-replacement is %q; use only letters, digits, - and _", wildcard)
	}
	return nil
}

// NewNaming takes the controller's --txt-prefix, --txt-suffix and --txt-wildcard-replacement.
func NewNaming(prefix, suffix, wildcard string) Naming {
	n := Naming{registry: mapper.NewAffixNameMapper(prefix, suffix, wildcard), wildcard: record.Fragment(wildcard)}
	prefix, suffix = strings.ToLower(prefix), strings.ToLower(suffix)
	for _, t := range append(record.Types(), Untyped) {
		lower := strings.ToLower(t)
		before := strings.ReplaceAll(prefix, TypeTemplate, lower)
		after := strings.ReplaceAll(suffix, TypeTemplate, lower)
		if t != Untyped && !strings.Contains(prefix+suffix, TypeTemplate) {
			before += lower + "-"
		}
		n.affixes = append(n.affixes, affix{t, record.Fragment(before), record.Fragment(after)})
	}
	return n
}

// Also returns the naming with one more under which claims count, unless it has that already.
func (n Naming) Also(prefix, suffix string) Naming {
	other := NewNaming(prefix, suffix, n.wildcard)
	if !slices.Equal(other.affixes, n.affixes) &&
		!slices.ContainsFunc(n.others, func(o *Naming) bool { return slices.Equal(o.affixes, other.affixes) }) {
		n.others = append(slices.Clip(n.others), &other)
	}
	return n
}

// Others returns the namings that [Naming.Also] added.
func (n Naming) Others() []*Naming { return slices.Clone(n.others) }

// Each yields the naming itself, and then the others.
func (n *Naming) Each(yield func(*Naming) bool) {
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
	if recordType != Untyped {
		return record.Name(n.registry.ToTXTName(name, recordType))
	}
	f := n.affixes[len(n.affixes)-1]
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

// Namesake returns the name whose claims are named like those of a wildcard, or "".
func (n Naming) Namesake(name string) string {
	if rest, isWildcard := strings.CutPrefix(name, "*."); isWildcard && n.wildcard != "" && n.wildcard != "*" {
		return n.wildcard + "." + rest
	}
	return ""
}

// Gives reports whether any of the namings gives a record's claim this name.
func (n *Naming) Gives(name, recordType, claimName string) bool {
	return slices.ContainsFunc(slices.Collect(n.Each), func(n *Naming) bool {
		return n.Standard(name, recordType) == claimName
	})
}

// Within returns the key of the record's standard claim of the given type, if the zone can hold it.
func (n Naming) Within(zone string, key record.Key, recordType string) (record.Key, bool) {
	name := n.Standard(key.Name, recordType)
	return record.Key{Name: name, Type: record.TXT, ID: key.ID}, record.InZone(name, zone) &&
		record.CheckName(name) == nil
}

// Own returns the key of the claim that is named after the record's own type:
// the standard one, or else the fallback.
func (n Naming) Own(zone string, key record.Key) record.Key {
	claim, ok := n.Within(zone, key, key.Type)
	if !ok {
		return fallback(zone, key, key.Name)
	}
	return claim
}

// Apart returns a fallback key that the record shares with no sibling, so its claim can be routed in any way.
func Apart(zone string, key record.Key) record.Key { return fallback(zone, key, key.Name+" "+key.ID) }

func fallback(zone string, key record.Key, hashed string) record.Key {
	sum := sha256.Sum256([]byte(hashed))
	return record.Key{
		Name: fallbackPrefix + strings.ToLower(key.Type) + "-" + hex.EncodeToString(sum[:8]) + "." + zone,
		Type: record.TXT, ID: key.ID,
	}
}

// Readings lists every record whose standard claim has this name, under any of the namings.
func (n Naming) Readings(claimName string) []Reading {
	var out []Reading
	for _, f := range n.affixes {
		rest, ok := strings.CutPrefix(claimName, f.before)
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
			out = append(out, Reading{first + tail, f.recordType})
		}
		if first == n.wildcard {
			out = append(out, Reading{"*" + tail, f.recordType})
		}
	}
	for _, other := range n.others {
		for _, rd := range other.Readings(claimName) {
			if !slices.Contains(out, rd) {
				out = append(out, rd)
			}
		}
	}
	return out
}

// TypedReadings leaves out the untyped reading.
func (n Naming) TypedReadings(claimName string) []Reading {
	return slices.DeleteFunc(n.Readings(claimName), func(r Reading) bool { return r.RecordType == Untyped })
}

// Recognises reports whether a claim of this name can be ours to read.
func (n Naming) Recognises(claimName string) bool { return len(n.Readings(claimName)) > 0 }

// IsFallback reports whether the claim name is one that only the sidecar uses.
func IsFallback(claimName string) bool { return strings.HasPrefix(claimName, fallbackPrefix) }

// PeaksKey returns the set in which version 0.2 kept the deletion guard's window for one cluster.
func PeaksKey(owner, cluster string, zone record.Zone) record.Key {
	sum := sha256.Sum256([]byte(owner + " " + cluster))
	return record.Key{Name: peaksPrefix + hex.EncodeToString(sum[:8]) + "." + zone.Name, Type: record.TXT}
}

func IsPeaks(name string) bool { return strings.HasPrefix(name, peaksPrefix) }

// UntypedCovers lists the types that an untyped claim covers. The registry
// leaves out AAAA. TXT and the newer types are left out here, so that a
// hand-made SPF or CAA beside an old record is never taken for ours.
var UntypedCovers = []string{record.A, record.CNAME, record.NS, "MX", "SRV", "NAPTR", "PTR"}
