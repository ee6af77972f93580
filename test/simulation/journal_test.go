package simulation

// This file gives each cluster its journal, in a real file, and demands that no change is missing from it.

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	stored "github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

const unjournalled offence = "reversible: change not in the journal"

// volume is a process's way to a journal.
type volume struct {
	// journalOf is the cluster whose journal it writes, or "".
	journalOf     string
	journalWriter *journal.Journal
}

func (w *world) journalPath(cluster string) string {
	return filepath.Join(w.dir, "of-"+cluster, "journal")
}

// mountJournal returns a path to a cluster's journal that only this process has.
func (w *world) mountJournal(p *process, cluster string) string {
	dir, mount := filepath.Dir(w.journalPath(cluster)), filepath.Join(w.dir, p.actor)
	require.NoError(w.t, errors.Join(os.MkdirAll(dir, 0o700), os.Symlink(dir, mount)))
	p.journalOf = cluster
	return filepath.Join(mount, "journal")
}

// unmountJournal takes that path away before it ends the writer, so that a killed process stores nothing more.
func (w *world) unmountJournal(p *process) {
	if writer := p.journalWriter; writer != nil && os.Remove(filepath.Join(w.dir, p.actor)) == nil {
		w.tasks.Go(func() { _ = writer.Close(p.life) }) // it fails if something was left to store
	}
}

// checkJournals demands an entry of its own for each record that a batch created, changed or deleted. The entry
// must be older than the batch, and have the value that the batch found and the one that it left.
func (w *world) checkJournals() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range those(w.clusters, func(c spec) bool { return c.journal }) {
		history, err := journal.Read(w.t.Context(), journal.File(w.journalPath(c.name)))
		if !errors.Is(err, journal.ErrNotExist) {
			require.NoError(w.t, err)
		}
		slices.Reverse(history.Entries)
		for _, s := range those(w.sends, func(s *send) bool { return s.journalOf == c.name && s.left != nil }) {
			for _, p := range (verdict{before: s.found, after: s.left}).passages() {
				if p.written {
					history.Entries = w.findEntry(history.Entries, s, p.key)
				}
			}
		}
	}
}

// findEntry takes the entry of a change out of those given, which have the newest first.
func (w *world) findEntry(entries []journal.Entry, s *send, k key) []journal.Entry {
	was, is := s.found.records[k], s.left.records[k]
	i := slices.IndexFunc(entries, func(e journal.Entry) bool {
		return !e.Time.After(s.at) && s.at.Sub(e.Time) < longestWait && e.Zone == s.left.zone && (key{plainName(e.Name), e.Type, e.ID}) == k &&
			was.isShownAs(e.Old) && is.isShownAs(e.New)
	})
	if i < 0 {
		w.blame(s.process, unjournalled, "%s in %s went from %q to %q, in a batch sent at %s", k, s.left.zone, was.data, is.data, w.clock(s.at))
		return entries
	}
	if w.counts.accidents.journalled++; entries[i].Unknown {
		w.counts.accidents.unknown++
	}
	return slices.Delete(entries, i, i+1)
}

func (r record) isShownAs(s *stored.Set) bool {
	switch {
	case s == nil:
		return r == record{}
	case s.Alias != nil:
		return r.alias && r.data == plainName(s.Alias.Target) && r.check == s.HealthCheck
	}
	data := strings.Join(slices.Sorted(slices.Values(s.Values)), " ")
	return r.data == strings.TrimSuffix(data, ".") && r.ttl == s.TTL && r.check == s.HealthCheck
}
