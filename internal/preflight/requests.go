package preflight

import (
	"context"
	"errors"
	"fmt"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

var errGoesRound = &violation{text: "a listing comes back to a page that it has given"}

// submit is the only way in which a run writes. It refuses any name that is not of the given run.
func (r *run) submit(
	ctx context.Context, id runID, reason string, changes []record.Change,
) (*route53.Rejection, error) {
	for _, c := range changes {
		if r.runNamed(record.Name(c.Set.Name)) != id {
			return nil, fmt.Errorf("%w: %s is not below %s", route53.ErrNotSent, c.Set.Name, r.root(id))
		}
	}
	comment := fmt.Sprintf("external-dns-route53-webhook by=preflight owner=%.80s cluster=%.80s reason=%s",
		r.Owner, r.Cluster, reason)
	_, err := r.client.Submit(ctx, r.zone.ID, fmt.Sprintf("%.256s", comment), changes)
	if rejection, ok := errors.AsType[*route53.Rejection](err); ok {
		return rejection, nil
	}
	return nil, err
}

// send submits a batch of a check, and keeps track of what is made.
func (r *run) send(ctx context.Context, check string, changes ...record.Change) (*route53.Rejection, error) {
	rejection, err := r.submit(ctx, r.id, "check "+check, changes)
	switch {
	case rejection != nil && rejection.Quota:
		return nil, fmt.Errorf("the zone has no room for the test sets; use another zone, or raise its quota: %w",
			rejection)
	case rejection != nil && r.witness.Last.Code == "NoSuchHostedZone":
		return nil, fmt.Errorf("the zone is gone; use another: %w", rejection)
	case rejection != nil || errors.Is(err, route53.ErrNotSent):
		return rejection, err
	}
	r.report.Unanswered = r.report.Unanswered || err != nil
	for _, c := range changes {
		c.Set.Name = record.Name(c.Set.Name)
		if c.Action != record.Delete {
			r.made[c.Set.Key] = c.Set
		} else if err == nil {
			delete(r.made, c.Set.Key)
		}
	}
	return nil, err
}

// list returns the sets from a name on, for as long as their names are wanted.
func (r *run) list(
	ctx context.Context, from string, pageSize int32, wanted func(name string) bool,
) ([]record.Set, error) {
	var sets []record.Set
	visited := map[route53.Cursor]bool{}
	for at := route53.From(from); !visited[at]; {
		visited[at] = true
		page, err := r.client.List(ctx, r.zone.ID, at, pageSize, route53.Urgent)
		if err != nil && r.witness.Last.OK && ctx.Err() == nil {
			break // the client refuses a page that leads back to itself
		} else if err != nil {
			return nil, err
		}
		for _, s := range page.Sets {
			if wanted(s.Name) {
				sets = append(sets, s)
			}
		}
		if page.Next == nil || !wanted(page.Next.Name()) {
			return sets, nil
		}
		at = *page.Next
	}
	return nil, errGoesRound
}
