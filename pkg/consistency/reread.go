package consistency

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

const (
	// optionalReadTime bounds the reads that a sync can do without.
	optionalReadTime = 4 * time.Second
	// lastNamePage is the page size for a read that has only one name left to cover.
	lastNamePage = 20
	// staleRepeats is how often a stale re-read is repeated at once. Later syncs repeat it again.
	staleRepeats = 2
	stalePause   = 100 * time.Millisecond
)

// Optional bounds reads that a request can do without. They leave it a third of its time, to build its answer.
func Optional(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)*2/3)
	}
	return context.WithTimeout(ctx, limit)
}

// readNames reads names afresh, and returns those whose read was stale.
func (s *Store) readNames(ctx context.Context, z *zone, todo []string) (stale []string, err error) {
	_, stale, err = s.readInOrder(ctx, z, todo)
	return stale, err
}

// readInOrder is readNames, and also returns the names that it has read, whether or not it failed then.
func (s *Store) readInOrder(ctx context.Context, z *zone, todo []string) (read, stale []string, err error) {
	began, end := s.beginRead(z)
	defer end()
	for todo = inListingOrder(todo); len(read) < len(todo) && err == nil; {
		covered, more, readErr := s.readNext(ctx, z, todo[len(read):], began)
		read = todo[:len(read)+covered]
		stale = append(stale, more...)
		err = readErr
	}
	return read, stale, err
}

// readNext reads the first name, and as many of the next as its page reaches.
func (s *Store) readNext(
	ctx context.Context, z *zone, todo []string, began uint64,
) (covered int, stale []string, err error) {
	if s.isPreview {
		return len(todo), nil, nil
	}
	found, next, err := s.readFrom(ctx, z, todo[0], len(todo) == 1)
	if err != nil {
		return 0, nil, fmt.Errorf("cannot read %s in zone %s: %w", todo[0], z.ID, err)
	}
	covered = 1
	for covered < len(todo) && record.ListedBefore(todo[0], todo[covered]) &&
		(next == "" || record.ListedBefore(todo[covered], next)) {
		covered++
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range todo[:covered] {
		if s.absorb(z, name, found[name], began) {
			stale = append(stale, name)
		}
	}
	s.countUnconfirmed()
	return covered, stale, nil
}

// readFrom lists from a name until it has all of that name's sets. It returns
// the first name that is not complete, or "" at the end of the zone.
func (s *Store) readFrom(
	ctx context.Context, z *zone, name string, alone bool,
) (map[string][]record.Set, string, error) {
	found, size := map[string][]record.Set{}, int32(route53.PageSize)
	if alone {
		size = lastNamePage
	}
	for from := route53.From(name); ; size = route53.PageSize {
		page, err := z.client.List(ctx, z.ID, from, size, route53.Urgent)
		if err != nil {
			return nil, "", err
		}
		for _, set := range page.Sets {
			found[set.Name] = append(slices.DeleteFunc(found[set.Name],
				func(seen record.Set) bool { return seen.Key == set.Key }), set)
		}
		if page.Next == nil {
			return found, "", nil
		}
		from = *page.Next
		if from.Name() != name {
			return found, from.Name(), nil
		}
	}
}

func inListingOrder(names []string) []string {
	keys := make(map[string]string, len(names))
	for _, name := range names {
		keys[name] = record.SortKey(name)
	}
	return slices.SortedFunc(maps.Keys(keys), func(a, b string) int { return cmp.Compare(keys[a], keys[b]) })
}

// confirm re-reads names that were written, and repeats the reads that
// are stale. Later syncs do what it has no time for.
func (s *Store) confirm(ctx context.Context, z *zone, written []string) {
	ctx, cancel := context.WithTimeout(ctx, batchReadTime)
	defer cancel()
	for repeat := 0; len(written) > 0 && repeat <= staleRepeats; repeat++ {
		if route53.Sleep(ctx, time.Duration(repeat)*stalePause) != nil {
			return
		}
		var err error
		if written, err = s.readNames(ctx, z, written); err != nil {
			s.opts.Log.Debug("re-read failed; the write stays overlaid", "error", err)
		}
	}
}

// freshen reads afresh every name that look consults, other than those in
// fresh, which it extends. What a read finds can lead look to more names.
func (s *Store) freshen(ctx context.Context, z *zone, fresh names, look func(plan.View)) error {
	for {
		consulted, read := names{}, false
		version, err := s.consult(view{z, consulted}, look)
		if err != nil {
			return err
		}
		// A parent has a shorter name than its child, and is read after it.
		for _, in := range slices.SortedFunc(maps.Keys(consulted),
			func(a, b *zone) int { return cmp.Compare(len(b.Name), len(a.Name)) }) {
			todo := slices.DeleteFunc(slices.Collect(maps.Keys(consulted[in])), func(name string) bool {
				return fresh[in][name]
			})
			if !s.isLoaded(in) {
				return fmt.Errorf("zone %s (%s) has not been read", in.Name, in.ID)
			}
			done, _, err := s.readInOrder(ctx, in, todo)
			for _, name := range done {
				fresh.add(in, name)
			}
			if err != nil {
				return err
			}
			read = read || len(todo) > 0
		}
		s.mu.RLock()
		changed := s.version != version // by these reads, or by a scan that brought the same news first
		s.mu.RUnlock()
		if !read || !changed {
			return nil
		}
	}
}

// consult runs look while no view changes, and returns their version. A panic becomes an error.
func (s *Store) consult(v view, look func(plan.View)) (version uint64, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	defer func() {
		if cause := recover(); cause != nil {
			s.opts.Log.Error("panic while judging", "zone", v.zone.ID, "panic", fmt.Sprint(cause),
				"stack", string(debug.Stack()))
			err = fmt.Errorf("judging a name failed: %v", cause)
		}
	}()
	look(v)
	return s.version, nil
}

func (s *Store) isLoaded(z *zone) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return z.names != nil
}

// Freshen reads afresh every name that look consults in a zone. look runs while
// no view changes, at least once before the reads, and again after any that
// changed the view. It must not call the store.
func (s *Store) Freshen(ctx context.Context, id string, look func(plan.View)) error {
	z := s.zone(id)
	if z == nil {
		return errors.New("zone " + id + " is not managed")
	}
	ctx, cancel := context.WithTimeout(ctx, optionalReadTime)
	defer cancel()
	return s.freshen(ctx, z, names{}, look)
}

const (
	// Each call of [Store.Poll] may make fewestPolls requests, and more, up
	// to mostPolls, to cover a third of its names.
	fewestPolls, mostPolls = 5, 20
)

// Poll reads some of the names afresh: those whose turn it is, within a fixed budget. It returns how many.
func (s *Store) Poll(ctx context.Context, id string, all []string) (read int, err error) {
	z := s.zone(id)
	if z == nil {
		return 0, errors.New("zone " + id + " is not managed")
	}
	ctx, cancel := context.WithTimeout(ctx, optionalReadTime)
	defer cancel()
	all = inListingOrder(all)
	s.mu.RLock()
	from, _ := slices.BinarySearchFunc(all, z.pollFrom, func(name, key string) int {
		return cmp.Compare(record.SortKey(name), key)
	})
	s.mu.RUnlock()
	all = slices.Concat(all[from:], all[:from])
	began, end := s.beginRead(z)
	defer end()
	for requests := 0; read < len(all) && err == nil &&
		(requests < fewestPolls || requests < mostPolls && 3*read < len(all)); requests++ {
		var covered int
		covered, _, err = s.readNext(ctx, z, all[read:], began)
		read += covered
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	z.pollFrom = ""
	if read < len(all) {
		z.pollFrom = record.SortKey(all[read])
	}
	return read, err
}
