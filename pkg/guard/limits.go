package guard

import (
	"fmt"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Limits says how much may be deleted.
type Limits struct {
	// Deletes are held if they take more than Names names, and more than Percent of ours.
	Names, Percent int
	// Window, if not 0, also applies both to how far our names have shrunk from their peak in that time.
	Window time.Duration
	// ByZone and ByNamespace also apply them to each zone or namespace alone.
	ByZone, ByNamespace bool
}

func (l Limits) isOff() bool { return l.Percent >= 100 }

func (l Limits) passed(lost, of int) bool { return lost > l.Names && min(lost, of)*100 > of*l.Percent }

func (l Limits) needCensus(deletes map[record.Key]Delete) bool {
	deleting := count(deletes)[All]
	return !l.isOff() && (deleting > l.Names || deleting > 0 && l.Window > 0)
}

// Scope is a part of our names to which the limits apply.
type Scope string

// All is the scope that every name is in.
const All Scope = "all"

// AppendScopes adds those of a record in a zone, whose object is written like ingress/shop/web.
func (l Limits) AppendScopes(scopes []Scope, zoneID, resource string) []Scope {
	const longestNamespace = 63
	scopes = append(scopes, All)
	if l.ByZone {
		scopes = append(scopes, Scope("zone "+zoneID))
	}
	if l.ByNamespace {
		_, rest, _ := strings.Cut(resource, "/")
		if namespace, _, named := strings.Cut(rest, "/"); named && namespace != "" && len(namespace) <= longestNamespace {
			scopes = append(scopes, Scope("namespace "+namespace))
		}
	}
	return scopes
}

func (s Scope) where() string {
	if s == All {
		return ""
	}
	return " in " + string(s)
}

func (s Scope) tooManyAtOnce(deleting, ours int) string {
	return fmt.Sprintf("one sync would delete %d of our %d names%s", deleting, ours, s.where())
}

func (s Scope) shrunk(peak, left int, window time.Duration) string {
	return fmt.Sprintf("our names%s would shrink from %d to %d within %s", s.where(), peak, left, window)
}

// Census counts names by scope.
type Census map[Scope]int

// Add counts one name, once in each of the scopes of its records.
func (c Census) Add(scopes []Scope) {
	seen := make(map[Scope]bool, 4)
	for _, scope := range scopes {
		if !seen[scope] {
			seen[scope] = true
			c[scope]++
		}
	}
}

func count(deletes map[record.Key]Delete) Census {
	byName, census := map[string][]Scope{}, Census{}
	for key, d := range deletes {
		byName[key.Name] = append(byName[key.Name], d.Scopes...)
	}
	for _, scopes := range byName {
		census.Add(scopes)
	}
	return census
}
