package simulation

import (
	"slices"
	"time"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// The people who edit zones.
const (
	byHand    = "hand"
	byRemaker = "remaker"
)

// evidence is what the checker keeps. All of it comes from the requests that
// reach Route 53, and none from inside a sidecar.
type evidence struct {
	history map[string][]*state // by zone, the oldest first
	sends   []*send
	// written holds every claim that a sidecar has written.
	written map[claim]*send
	// replacedFirm holds the tentative claims that are all that is left of a firm one.
	replacedFirm map[claim]bool
	// unfenced holds the sets whose last writer was a person or the in-tree provider.
	unfenced map[place]deed
	// creators holds the cluster that last wrote each record, by zone and key.
	creators map[string]map[key]string
	// remade holds the records, by zone, that a person made under a sidecar's orphan claim.
	remade map[string]map[key]bool
}

func newEvidence() evidence {
	return evidence{
		history: map[string][]*state{}, written: map[claim]*send{}, replacedFirm: map[claim]bool{}, unfenced: map[place]deed{},
		remade:   map[string]map[key]bool{public: {}, private: {}, child: {}},
		creators: map[string]map[key]string{public: {}, private: {}, child: {}},
	}
}

func (e *evidence) now(zone string) *state { return e.history[zone][len(e.history[zone])-1] }

// send is a batch as it left its process.
type send struct {
	*process
	number, sync int
	at           time.Time
	reads        int // how many the process had made
	created      []creation
	found, left  *state       // the zone as the batch found it, and as it left it
	wrote        map[key]bool // the records that it changed, or whose claims it did
	acknowledged bool
	request      *request // the latest that its process had been given
}

// wishes returns what the controller had asked for at a name. Work that overran may belong to the sync before.
func (s *send) wishes(name string) []wish {
	var out []wish
	for i := s.sync; i == s.sync || i > 0 && s.overran[i]; i-- {
		out = append(out, s.asked[i][name])
	}
	return out
}

// read is one page, and the version of the zone that it came from.
type read struct {
	*state
	startsScan bool
	lagged     bool
}

// seen returns the versions of a zone that the process had been served.
func (s *send) seen(zone string) []*state {
	var out []*state
	for _, r := range s.process.reads[:s.reads] {
		if r.zone == zone {
			out = append(out, r.state)
		}
	}
	return out
}

// creation is a new record of which no page has shown its process anything yet: neither it, nor a claim for its name.
type creation struct {
	zone string
	key  key
	at   time.Time
}

func (w *world) noteSend(p *process) *send {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sends = append(w.sends, &send{process: p, number: len(w.sends), sync: p.syncs, at: time.Now(), reads: len(p.reads), request: p.latest})
	return w.sends[len(w.sends)-1]
}

// noteAnswer starts the watch on what a batch created. A later batch in the zone may change that, or outrank it.
func (w *world) noteAnswer(s *send, zone string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s.acknowledged = err == nil
	if s.unread = slices.DeleteFunc(s.unread, func(c creation) bool { return c.zone == zone }); err == nil {
		for _, c := range s.created {
			c.at = time.Now()
			s.unread = append(s.unread, c)
		}
	}
}

func (w *world) noteRead(p *process, call sim.Call, served *state) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if served == nil {
		served = w.now(call.ZoneID)
	}
	if versions := (&send{process: p, reads: len(p.reads)}).seen(call.ZoneID); call.Continues && versions[len(versions)-1] != served {
		w.counts.torn++
	}
	p.reads = append(p.reads, read{served, isScan(call), served != w.now(call.ZoneID)})
}

func isScan(call sim.Call) bool { return plainName(call.StartName) == "" }

func (w *world) notePage(p *process, zone string, page []sim.RecordSet, last bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p.scanned[zone] = p.scanned[zone] || last
	p.unread = slices.DeleteFunc(p.unread, func(c creation) bool {
		return c.zone == zone && slices.ContainsFunc(page, func(s sim.RecordSet) bool {
			return keyOf(s) == c.key || s.Type == "TXT" && keyOf(s).id == c.key.id && w.now(zone).mayName(keyOf(s).name, c.key.name)
		})
	})
}
