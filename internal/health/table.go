package health

import (
	"cmp"
	"maps"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Table is what a keeper knew at one moment. It never changes.
//
// A record can have copies in zones of several accounts, and each account has its own check.
// The controller sees one id for them all: the lead, which is that of the first account.
type Table struct {
	order   []*route53.Client
	shelves map[*route53.Client]shelf
}

// NoChecks is the table of a sidecar that has no keeper.
var NoChecks = &Table{}

type shelf struct {
	listed  bool
	managed map[string]bool
	picks   map[URL]string
	urls    map[string]URL // of the picks, by id
	lacks   map[URL]error
	doubts  map[string]error // of the picks, by id
}

func (a *account) shelf() shelf {
	s := shelf{!a.listedAt.IsZero(), maps.Clone(a.managed), a.picks, map[string]URL{}, a.lacks, map[string]error{}}
	for url, id := range a.picks {
		s.urls[id], s.doubts[id] = url, a.doubt(id)
	}
	return s
}

// Check returns the id of the check that meets a need, or why there is none.
func (t *Table) Check(n Need) (string, error) {
	s := t.shelves[n.Client]
	if id := s.picks[n.URL]; id != "" && s.lacks[n.URL] == nil {
		return id, nil
	}
	return "", cmp.Or(s.lacks[n.URL], errPending)
}

// Doubt says why a check that meets a need is not to be given to a member that serves, or returns nil.
func (t *Table) Doubt(client *route53.Client, id string) error { return t.shelves[client].doubts[id] }

// IsManaged reports whether the check is known to be one that a sidecar made, of any owner.
func (t *Table) IsManaged(client *route53.Client, id string) bool {
	return t.shelves[client].managed[id]
}

// IsGone reports whether the account is known to have no such check.
func (t *Table) IsGone(client *route53.Client, id string) bool {
	_, exists := t.shelves[client].managed[id]
	return t.shelves[client].listed && !exists
}

func (t *Table) urlOf(id string) (URL, bool) {
	for _, client := range t.order {
		if url, ok := t.shelves[client].urls[id]; ok {
			return url, true
		}
	}
	return URL{}, false
}

// Lead returns the id by which the controller knows a check.
func (t *Table) Lead(id string) string {
	if url, ok := t.urlOf(id); ok {
		for _, client := range t.order {
			if lead := t.shelves[client].picks[url]; lead != "" {
				return lead
			}
		}
	}
	return id
}

// In returns the id to write in an account in place of a lead. It is "" if only other accounts have that check.
func (t *Table) In(client *route53.Client, id string) string {
	if url, ok := t.urlOf(id); ok {
		if own := t.shelves[client].picks[url]; own != "" || t.IsGone(client, id) {
			return own
		}
	}
	return id
}
