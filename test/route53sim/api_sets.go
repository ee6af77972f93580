package route53sim

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const (
	defaultPage = 100
	maxSetsPage = 300
)

// itemsAsked applies the default and the cap to a MaxItems.
func itemsAsked(maxItems *int32, limit int) (int, error) {
	if maxItems == nil {
		return defaultPage, nil
	}
	if *maxItems < 1 {
		return 0, invalidInput("maxitems must be a positive integer") // wording invented
	}
	return min(int(*maxItems), limit), nil
}

// ListResourceRecordSets returns one page of a zone.
func (c *Client) ListResourceRecordSets(ctx context.Context, in *route53.ListResourceRecordSetsInput, _ ...func(*route53.Options)) (*route53.ListResourceRecordSetsOutput, error) {
	s := c.sim
	call := Call{
		Actor: c.actor, Op: OpListSets, ZoneID: bareID(aws.ToString(in.HostedZoneId)),
		StartType: string(in.StartRecordType), StartID: aws.ToString(in.StartRecordIdentifier),
	}
	var start key
	if name := aws.ToString(in.StartRecordName); name != "" {
		call.StartName, start = Canonical(name), key{s.readings.sortKey(name), in.StartRecordType, call.StartID}
		s.locked(func() {
			z := s.zones[call.ZoneID]
			call.Continues = z != nil && z.cursors[cursor{c.actor, start}]
		})
	}
	return serve(ctx, s, call, func(f Fault) (*route53.ListResourceRecordSetsOutput, error) {
		asked, err := itemsAsked(in.MaxItems, maxSetsPage)
		if err != nil {
			return nil, err
		}
		if err := checkStart(call); err != nil {
			return nil, err
		}
		page, next, err := s.page(call, f, start, f.pageSize(asked))
		if err != nil {
			return nil, err
		}
		out := &route53.ListResourceRecordSetsOutput{ResourceRecordSets: cloneSets(page), MaxItems: new(int32(asked))}
		if next != nil {
			out.IsTruncated = true
			out.NextRecordName, out.NextRecordType, out.NextRecordIdentifier = copyOf(next.Name), next.Type, copyOf(next.SetIdentifier)
		}
		return out, nil
	})
}

// checkStart rejects a malformed starting point. The wording is invented.
func checkStart(c Call) error {
	switch {
	case c.StartType != "" && c.StartName == "":
		return invalidInput("The input is not valid: a type requires a name")
	case c.StartID != "" && c.StartType == "":
		return invalidInput("The input is not valid: an identifier requires a name and a type")
	case c.StartType != "" && !slices.Contains(rrTypes, types.RRType(c.StartType)):
		return invalidInput("The input is not valid: unknown type %s", c.StartType)
	case c.StartName != "" && nameProblem(c.StartName) != "":
		return invalidInput("%s", nameProblem(c.StartName))
	}
	return nil
}

// page returns up to size entries from start, and the first set that it left out.
func (s *Sim) page(c Call, f Fault, start key, size int) (page []entry, next *RecordSet, err error) {
	var z *zone
	view := f.From
	s.locked(func() {
		if z, err = s.zoneFor(c.Actor, c.ZoneID); err == nil && view == nil {
			view = z.behind(f.Lag, f.LagTime)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	from := start
	if start.id != "" && view.get(start) == nil {
		if s.readings.DeletedCursorFails {
			return nil, nil, invalidInput("The input is not valid: no record set has the identifier %s", start.id) // wording invented
		}
		if s.readings.DeletedCursorRestarts {
			from.id = ""
		}
	}
	page = view.from(from, size+1)
	if f.MidPage != nil {
		f.MidPage()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if half := min(len(page), size) / 2; s.readings.TornWithinPage && f.From == nil && view != z.now() && half > 0 {
		last := page[half-1].key
		rest := slices.DeleteFunc(z.now().from(last, size-half+2), func(e entry) bool { return e.key == last })
		page = append(page[:half], rest...)
	}
	delete(z.cursors, cursor{c.Actor, start})
	if len(page) <= size {
		return page, nil, nil
	}
	z.cursors[cursor{c.Actor, page[size].key}] = true
	return page[:size], page[size].set, nil
}

// ChangeResourceRecordSets applies all of a batch or none of it.
func (c *Client) ChangeResourceRecordSets(ctx context.Context, in *route53.ChangeResourceRecordSetsInput, _ ...func(*route53.Options)) (*route53.ChangeResourceRecordSetsOutput, error) {
	s := c.sim
	b := Batch{Actor: c.actor, ZoneID: bareID(aws.ToString(in.HostedZoneId))}
	if in.ChangeBatch != nil {
		b.Changes, b.Comment = cloneChanges(in.ChangeBatch.Changes), aws.ToString(in.ChangeBatch.Comment)
	}
	call := Call{Actor: c.actor, Op: OpChange, ZoneID: b.ZoneID, Changes: b.Changes}
	f, err := s.arrive(ctx, call)
	if err != nil {
		return nil, asSDKError(OpChange, err)
	}
	if err = s.write(call, f, b); err == nil {
		f.ReplyDelay += f.Busy
	}
	if err = s.depart(ctx, call, f, err); err != nil {
		return nil, asSDKError(OpChange, err)
	}
	info := s.newChange()
	if b.Comment != "" {
		info.Comment = &b.Comment
	}
	return &route53.ChangeResourceRecordSetsOutput{ChangeInfo: info}, nil
}

// write refuses, postpones or commits a batch that has arrived.
func (s *Sim) write(c Call, f Fault, b Batch) error {
	late := f.Hold || f.LandAfter > 0
	refusal := f.Err
	if refusal == nil || late {
		refusal = s.admit(c)
	}
	if refusal == nil && late {
		s.postponeBatch(b, f)
		if f.Err != nil {
			return f.Err
		}
		return ErrConnectionLost
	}

	defer s.deliver()
	s.mu.Lock()
	defer s.mu.Unlock()
	b.ReplyLost = f.LoseReply
	z := s.zones[b.ZoneID]
	pay, affordable := s.reserveChanges(c.Actor, b.Changes)
	switch {
	case refusal != nil:
		b.Err = refusal
	case !affordable:
		b.Err = ErrThrottling
	case z != nil && time.Now().Before(z.busyUntil):
		b.Err = ErrPriorRequest
	}
	if b.Err != nil {
		s.record(b)
		return b.Err
	}
	err := s.commit(b)
	if err == nil {
		z.busyUntil = time.Now().Add(f.Busy)
	}
	if err == nil || !s.readings.RejectedBatchesAreFree {
		pay()
	}
	return err
}

func (s *Sim) newChange() *types.ChangeInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.submitted = append(s.submitted, time.Now().UTC())
	return s.changeInfo(len(s.submitted), types.ChangeStatusPending)
}

func (s *Sim) changeInfo(n int, status types.ChangeStatus) *types.ChangeInfo {
	return &types.ChangeInfo{Id: new(fmt.Sprintf("/change/C%012d", n)), Status: status, SubmittedAt: new(s.submitted[n-1].Truncate(time.Millisecond))}
}

// GetChange answers PENDING for [Options.SyncDelay], and then INSYNC.
func (c *Client) GetChange(ctx context.Context, in *route53.GetChangeInput, _ ...func(*route53.Options)) (*route53.GetChangeOutput, error) {
	s := c.sim
	return serve(ctx, s, Call{Actor: c.actor, Op: OpGetChange}, func(Fault) (*route53.GetChangeOutput, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		id := bareID(aws.ToString(in.Id))
		n, err := strconv.Atoi(strings.TrimPrefix(id, "C"))
		if err != nil || n < 1 || n > len(s.submitted) {
			return nil, &types.NoSuchChange{Message: new("Could not find resource with ID: " + id)}
		}
		status := types.ChangeStatusInsync
		if time.Since(s.submitted[n-1]) < s.syncDelay {
			status = types.ChangeStatusPending
		}
		return &route53.GetChangeOutput{ChangeInfo: s.changeInfo(n, status)}, nil
	})
}
