package consistency

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

const (
	// longRange is the number of pages after which a range is split again. One that is alone is split at once.
	longRange = 10
	// pagesPerSplit bounds the waste: each split costs about one more request.
	pagesPerSplit = 12
)

// startScan scans a zone in the background, unless a scan is under way. The caller holds the lock.
func (s *Store) startScan(z *zone, reason string, priority route53.Priority) {
	if z.scanning != nil || s.isPreview {
		return
	}
	done, splits := make(chan struct{}), 0
	if priority == route53.Urgent {
		splits = z.count / route53.PageSize / pagesPerSplit
	}
	began := s.tick() // here, so that it is earlier than any read that the caller goes on to start
	if !s.spawn(func() { defer close(done); s.scan(z, began, splits, priority) }) {
		return
	}
	if z.hint != "" {
		z.hintAfter = time.Now().Add(s.hintSpacing(z))
	}
	z.scanning, z.hint = done, ""
	s.opts.Metrics.Scans.WithLabelValues(reason).Inc()
}

func (s *Store) scan(z *zone, began uint64, splits int, priority route53.Priority) {
	s.scans <- struct{}{}
	defer func() { <-s.scans }()
	_, end := s.beginRead(z)
	defer end()
	z.read.Store(0)
	sc := &scanner{
		store: s, zone: z, priority: priority, began: time.Now(), splits: splits, found: map[string][]record.Set{},
	}
	if s.noteScan(sc, began, sc.run(s.life)) {
		s.onChange()
	}
}

// noteScan takes in what a scan found, and reports whether the zone has become readable or unreadable.
func (s *Store) noteScan(sc *scanner, began uint64, err error) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	z, now := sc.zone, time.Now()
	changed = !sameFailure(z.err, err) || err == nil && z.names == nil
	z.scanning, z.err = nil, err
	if err != nil {
		z.dueAt = now.Add(retryScanAfter)
		return changed
	}
	z.scanBegan = began
	// The jitter keeps clusters that started together from rescanning together.
	z.scannedAt = now
	z.dueAt = now.Add(time.Duration(float64(s.opts.RescanInterval) * (1 - s.opts.Random()/8)))
	if z.names == nil {
		z.names, z.overdue = sc.found, false
		for _, sets := range z.names {
			z.size += len(sets)
		}
		s.version++
		return changed
	}
	before := z.size
	for name := range z.names {
		if _, ok := sc.found[name]; !ok {
			sc.found[name] = nil
		}
	}
	for name, sets := range sc.found {
		s.absorb(z, name, sets, began)
	}
	z.explained = 0
	if z.size == before {
		z.explained = z.count - z.size
	}
	s.countUnconfirmed()
	return changed
}

// scanner lists one zone. Route 53 has only a cursor, so to read in parallel it
// guesses names further on, and starts a second range there. A bad guess costs a request.
type scanner struct {
	store    *Store
	zone     *zone
	priority route53.Priority
	began    time.Time
	group    *errgroup.Group

	mu     sync.Mutex
	found  map[string][]record.Set
	splits int
	active int
}

func (sc *scanner) run(ctx context.Context) error {
	sc.group, ctx = errgroup.WithContext(ctx)
	sc.start(ctx, route53.Cursor{}, "")
	return sc.group.Wait()
}

// start reads from a cursor up to the name limit, or to the end of the zone if that is "".
func (sc *scanner) start(ctx context.Context, from route53.Cursor, limit string) {
	sc.active++
	sc.group.Go(func() error {
		for pages := 1; ; pages++ {
			page, err := sc.page(ctx, from)
			if err != nil {
				return err
			}
			sc.mu.Lock()
			sc.keep(page.Sets)
			if page.Next == nil || limit != "" &&
				(page.Next.Name() == limit || record.ListedBefore(limit, page.Next.Name())) {
				sc.active--
				sc.mu.Unlock()
				return nil
			}
			from = *page.Next
			if sc.splits > 0 && (sc.active == 1 || pages%longRange == 0) && len(page.Sets) > 0 {
				if at := splitPoint(sc.zone.Name, page.Sets[0].Name, from.Name(), limit, pages == 1); at != "" {
					sc.splits--
					sc.start(ctx, route53.From(at), limit)
					limit = at
				}
			}
			sc.mu.Unlock()
		}
	})
}

// page reads one page. Throttling that outlasts the client's attempts is reported, but ends
// the scan only once its first pages are too old: starting again would add to the load.
func (sc *scanner) page(ctx context.Context, from route53.Cursor) (route53.Page, error) {
	s, z := sc.store, sc.zone
	for reported := false; ; reported = true {
		page, err := z.client.List(ctx, z.ID, from, route53.PageSize, sc.priority)
		throttled := errors.Is(err, route53.ErrThrottled)
		if throttled || reported && err == nil {
			s.mu.Lock()
			z.err = err
			s.mu.Unlock()
			s.onChange()
		}
		if !throttled || ctx.Err() != nil || time.Since(sc.began) > s.opts.RescanInterval {
			return page, err
		}
	}
}

// keep adds a page to what was found. A name that is exactly as cached shares the
// cached sets, so that a rescan does not hold a second copy of the zone.
func (sc *scanner) keep(page []record.Set) {
	sc.store.mu.RLock()
	defer sc.store.mu.RUnlock()
	for _, s := range page {
		if _, seen := record.Find(sc.found[s.Name], s.Key); seen {
			continue
		}
		sets := append(sc.found[s.Name], s)
		if cached := sc.zone.names[s.Name]; len(cached) == len(sets) && reflect.DeepEqual(cached, sets) {
			sets = slices.Clip(cached)
		}
		sc.found[sets[0].Name] = sets
		sc.zone.read.Add(1)
	}
}

// splitPoint guesses a name that lies well past the cursor and before the limit,
// or returns "". Where a page's names share a prefix, changing a character near
// the end of that prefix skips some tens of pages. A range's first guess changes
// the first character instead, which parts claims from records.
func splitPoint(zone, recent, cursor, limit string, first bool) string {
	below := func(name string) string {
		return strings.TrimPrefix(record.SortKey(name), record.SortKey(zone))
	}
	from, to := below(recent), below(cursor)
	shared := 0
	for shared < min(len(from), len(to)) && from[shared] == to[shared] {
		shared++
	}
	places := []int{shared - 2, shared - 1, shared}
	if first {
		places = append([]int{0}, places...)
	}
	for _, i := range places {
		if i < 0 || i >= len(to) || strings.Contains(to[:i], `\`) {
			continue
		}
		const alphabet = "0123456789abcdefghijklmnopqrstuvwxyz"
		next := strings.IndexFunc(alphabet, func(r rune) bool { return r > rune(to[i]) })
		if next < 0 || to[i] == '-' || to[i] == '.' {
			continue
		}
		if i > 0 || to[0] != 'a' { // most claims start with "a", and are best parted from all the rest
			top := len(alphabet)
			if to[i] < '9' {
				top = strings.IndexByte(alphabet, 'a')
			}
			if end := below(limit); limit != "" && len(end) > i && end[:i] == to[:i] {
				top = min(top, strings.IndexByte(alphabet, end[i]))
			}
			next = max(next, (next+top-1)/2) // halfway to the limit
		}
		labels := strings.Split(to[:i]+alphabet[next:next+1], ".")
		slices.Reverse(labels)
		at := strings.Join(labels, ".") + "." + zone
		if record.CheckName(at) == nil && record.ListedBefore(cursor, at) &&
			(limit == "" || record.ListedBefore(at, limit)) {
			return at
		}
	}
	return ""
}
