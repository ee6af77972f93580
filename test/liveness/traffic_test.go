package liveness

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// AWS's limit on changes, and the most that one batch holds.
const changeRate, changeBurst, fullBatch = 100, 1_500, 1_000

var claimType = regexp.MustCompile(`^(a|aaaa|cname)-`)

// traffic follows the batches that the sidecar sends.
type traffic struct {
	mu sync.Mutex
	// smallest is the size of the smallest batch that held a host. narrowed has the hosts for which it fell of late.
	smallest map[string]int
	narrowed map[string]bool
	// zones has those to which a batch was sent.
	zones map[string]bool
	// tokens is what the change limit had left at tokensAt, if every batch counts, whatever its answer.
	tokens   float64
	tokensAt time.Time
}

func follow(s *sim.Sim) *traffic {
	t := &traffic{smallest: map[string]int{}, narrowed: map[string]bool{}, zones: map[string]bool{}, tokens: changeBurst, tokensAt: time.Now()}
	s.When(sim.Match{Op: sim.OpChange}, func(c sim.Call) sim.Fault {
		t.see(c.ZoneID, c.Changes)
		return sim.Fault{}
	})
	return t
}

func (t *traffic) see(zoneID string, changes []types.Change) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refill()
	t.zones[zoneID] = true
	for _, c := range changes {
		host := claimType.ReplaceAllString(strings.TrimSuffix(*c.ResourceRecordSet.Name, "."), "")
		if smallest, sent := t.smallest[host]; !sent || len(changes) < smallest {
			t.smallest[host], t.narrowed[host] = len(changes), true
		}
		if t.tokens--; c.Action == types.ChangeActionUpsert {
			t.tokens--
		}
	}
	t.tokens = max(t.tokens, 0)
}

func (t *traffic) refill() {
	t.tokens, t.tokensAt = min(t.tokens+time.Since(t.tokensAt).Seconds()*changeRate, changeBurst), time.Now()
}

// waitForBatch returns how long it is until the change limit admits a full batch.
func (t *traffic) waitForBatch() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refill()
	return time.Duration(max(fullBatch-t.tokens, 0) / changeRate * float64(time.Second))
}

// takeNarrowed returns the hosts that were sent in a smaller batch than ever, since the last call.
func (t *traffic) takeNarrowed() map[string]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	narrowed := t.narrowed
	t.narrowed = map[string]bool{}
	return narrowed
}

// forget lets a new process begin its search again.
func (t *traffic) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.smallest)
	clear(t.zones)
}

func (t *traffic) wasSentTo(zoneID string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.zones[zoneID]
}
