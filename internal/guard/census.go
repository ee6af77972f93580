package guard

import (
	"iter"
	"maps"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// scope is a part of our names to which the limits apply.
type scope struct{ kind, name string }

// all is the scope that every name is in.
var all = scope{}

func (s scope) where() string {
	if s == all {
		return ""
	}
	return " in " + s.kind + " " + s.name
}

// scopes yields those of a record, the widest first.
func (l Limits) scopes(r Record) iter.Seq[scope] {
	return func(yield func(scope) bool) {
		if !yield(all) || l.ByZone && !yield(scope{"zone", r.Zone}) {
			return
		}
		_, rest, _ := strings.Cut(r.Object, "/")
		namespace, _, named := strings.Cut(rest, "/")
		if l.ByNamespace && named && namespace != "" {
			yield(scope{"namespace", namespace})
		}
	}
}

// census is a set of records. It counts a name and set identifier once in a scope, whatever its types and zones.
type census struct {
	limits  Limits
	objects map[record.Place]string
	records map[member]int
	names   map[scope]int
}

type member struct {
	scope
	name, id string
}

func (l Limits) newCensus() census {
	return census{l, map[record.Place]string{}, map[member]int{}, map[scope]int{}}
}

func (c census) clone() census {
	return census{c.limits, maps.Clone(c.objects), maps.Clone(c.records), maps.Clone(c.names)}
}

func (c census) add(r Record) {
	if _, has := c.objects[r.Place]; has {
		return
	}
	c.objects[r.Place] = r.Object
	for in := range c.limits.scopes(r) {
		m := member{in, r.Name, r.ID}
		c.records[m]++
		if c.records[m] == 1 {
			c.names[in]++
		}
	}
}

func (c census) remove(at record.Place) {
	object, has := c.objects[at]
	if !has {
		return
	}
	delete(c.objects, at)
	for in := range c.limits.scopes(Record{at, object}) {
		m := member{in, at.Name, at.ID}
		c.records[m]--
		if c.records[m] == 0 {
			c.names[in]--
		}
	}
}
