package status

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Zones says how far the zones have been read.
type Zones struct {
	listed bool
	// loaded counts those with a view. Each zone is also one of ready, loading and failed.
	loaded, ready, loading, failed int
	failedAccounts                 int
	problems                       []Problem
}

// ZonesOf sums up a snapshot.
func ZonesOf(snap consistency.Snapshot) Zones {
	zs := Zones{listed: snap.Listed, failedAccounts: len(snap.Accounts)}
	for account, err := range snap.Accounts {
		zs.problems = append(zs.problems, Problem{Zone: account, Cause: plan.CauseUnreadable, Reason: err.Error()})
	}
	if snap.Tags != nil {
		reason := "the zones are chosen by tags that may be out of date: " + snap.Tags.Error()
		zs.problems = append(zs.problems, Problem{Subject: "--aws-zone-tags", Cause: plan.CauseUnreadable, Reason: reason})
	}
	for _, z := range snap.Zones {
		switch {
		case z.Err != nil:
			zs.failed++
			reason := "zone " + z.Zone().Name + ": " + z.Err.Error()
			zs.problems = append(zs.problems, Problem{Zone: z.Zone().ID, Cause: plan.CauseUnreadable, Reason: reason})
		case z.Loaded:
			zs.ready++
		default:
			zs.loading++
		}
		if z.Loaded {
			zs.loaded++
		}
	}
	return zs
}

// AreAllRead reports whether every zone of every account has a view.
func (zs Zones) AreAllRead() bool {
	return zs.loaded == zs.ready+zs.loading+zs.failed && zs.failedAccounts == 0
}

// AreAllListed reports whether the last list of every account's zones has succeeded.
func (zs Zones) AreAllListed() bool { return zs.listed && zs.failedAccounts == 0 }

// Ready says why there is nothing to serve yet, or returns nil. It names no
// zone, because the health address is not private.
func (zs Zones) Ready() error {
	switch {
	case !zs.listed && zs.failedAccounts > 0:
		return errors.New("the hosted zones cannot be listed; the log has the cause")
	case !zs.listed:
		return errors.New("the hosted zones have not been listed yet")
	case zs.ready+zs.loading+zs.failed == 0:
		return errors.New("there is no hosted zone to manage; the log has the cause")
	case zs.loaded == 0:
		return fmt.Errorf("no zone has been read yet: %d loading, %d unreadable; the log has the cause",
			zs.loading, zs.failed)
	}
	return nil
}

// Progress reports whether every zone has been read once, or has failed in a way
// that waiting will not cure, and how far that has come.
func Progress(snap consistency.Snapshot) (done bool, progress string) {
	var loaded, refused, read, listed int
	for _, z := range snap.Zones {
		switch {
		case z.Loaded:
			loaded++
		case route53.IsLasting(z.Err):
			refused++
		default:
			read += z.Read
			listed += max(z.Listed, z.Read)
		}
	}
	var parts []string
	if snap.Listed {
		parts = append(parts, fmt.Sprintf("zones read: %d of %d", loaded, len(snap.Zones)))
	}
	if listed > 0 {
		parts = append(parts, fmt.Sprintf("record sets read in the others: %d of %d", read, listed))
	}
	if len(snap.Unlisted) > 0 {
		parts = append(parts, "the hosted zones have not been listed with "+strings.Join(snap.Unlisted, ", "))
	}
	if zs := ZonesOf(snap); zs.failed+zs.failedAccounts > 0 {
		parts = append(parts, "a read has failed, and the log has the cause")
	}
	awaited := slices.ContainsFunc(snap.Unlisted, func(name string) bool {
		return !route53.IsLasting(snap.Accounts[name])
	})
	return !awaited && loaded+refused == len(snap.Zones), strings.Join(parts, "; ")
}
