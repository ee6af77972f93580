// Package route53 is the only importer of the AWS SDK. It pages, paces and
// retries, and turns the SDK's types and errors into plain ones.
package route53

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

const (
	// PageSize is the most sets that Route 53 returns at once.
	PageSize = 300
	// WriteTimeout is how long a batch may be in flight. It is below the 30 s
	// that Kubernetes gives a pod to stop.
	WriteTimeout = 20 * time.Second

	readTimeout      = 15 * time.Second
	tagsPerCall      = 10
	throttleAttempts = 12
)

// API is the part of the SDK's client that is used. It must not retry by itself.
type API interface {
	ListHostedZones(context.Context, *sdk.ListHostedZonesInput, ...func(*sdk.Options)) (*sdk.ListHostedZonesOutput, error)
	ListTagsForResources(context.Context, *sdk.ListTagsForResourcesInput, ...func(*sdk.Options)) (*sdk.ListTagsForResourcesOutput, error)
	ListResourceRecordSets(context.Context, *sdk.ListResourceRecordSetsInput, ...func(*sdk.Options)) (*sdk.ListResourceRecordSetsOutput, error)
	ChangeResourceRecordSets(context.Context, *sdk.ChangeResourceRecordSetsInput, ...func(*sdk.Options)) (*sdk.ChangeResourceRecordSetsOutput, error)
	ListHealthChecks(context.Context, *sdk.ListHealthChecksInput, ...func(*sdk.Options)) (*sdk.ListHealthChecksOutput, error)
	CreateHealthCheck(context.Context, *sdk.CreateHealthCheckInput, ...func(*sdk.Options)) (*sdk.CreateHealthCheckOutput, error)
	GetHealthCheckStatus(context.Context, *sdk.GetHealthCheckStatusInput, ...func(*sdk.Options)) (*sdk.GetHealthCheckStatusOutput, error)
	DeleteHealthCheck(context.Context, *sdk.DeleteHealthCheckInput, ...func(*sdk.Options)) (*sdk.DeleteHealthCheckOutput, error)
}

// Client reaches Route 53 under one identity.
type Client struct {
	// Name says which identity this is, for people.
	Name string
	// Only, if not empty, holds the ids or names of the zones that this identity is for.
	Only []string

	API          API
	Pacer        *Pacer
	ReadAttempts int
	Metrics      *metrics.Metrics
}

// ListedZone is a hosted zone, and the number of sets that Route 53 says it holds.
type ListedZone struct {
	record.Zone
	Count int
	// Service is the AWS service that made the zone, and alone may change it, or "".
	Service string
}

// Zones lists every hosted zone that the identity can see.
func (c *Client) Zones(ctx context.Context) ([]ListedZone, error) {
	var zones []ListedZone
	for marker := (*string)(nil); ; {
		out, err := read(ctx, c, "ListHostedZones", Urgent,
			func(ctx context.Context) (*sdk.ListHostedZonesOutput, error) {
				return c.API.ListHostedZones(ctx, &sdk.ListHostedZonesInput{Marker: marker})
			})
		if err != nil {
			return nil, err
		}
		for _, z := range out.HostedZones {
			listed := ListedZone{Count: int(aws.ToInt64(z.ResourceRecordSetCount)), Zone: record.Zone{
				ID: ZoneID(aws.ToString(z.Id)), Name: record.Name(aws.ToString(z.Name)),
				Private: z.Config != nil && z.Config.PrivateZone,
			}}
			if z.LinkedService != nil {
				listed.Service = cmp.Or(aws.ToString(z.LinkedService.ServicePrincipal), "another AWS service")
			}
			zones = append(zones, listed)
		}
		marker = out.NextMarker
		if !out.IsTruncated || marker == nil {
			return zones, nil
		}
	}
}

// ZoneID returns a hosted zone id without its path or spaces.
func ZoneID(id string) string { return strings.TrimPrefix(strings.TrimSpace(id), "/hostedzone/") }

// ZoneIDPattern matches a hosted zone id as [TypedZoneID] spells it.
var ZoneIDPattern = regexp.MustCompile(`^[A-Z0-9]{1,32}$`)

// TypedZoneID is [ZoneID] for an id that a person typed, in any letter case.
func TypedZoneID(id string) string { return strings.ToUpper(ZoneID(id)) }

// Tags returns the tags of the zones, by zone id.
func (c *Client) Tags(ctx context.Context, ids []string) (map[string]map[string]string, error) {
	tags := map[string]map[string]string{}
	for _, id := range ids {
		tags[id] = map[string]string{}
	}
	for chunk := range slices.Chunk(ids, tagsPerCall) {
		out, err := read(ctx, c, "ListTagsForResources", Urgent,
			func(ctx context.Context) (*sdk.ListTagsForResourcesOutput, error) {
				return c.API.ListTagsForResources(ctx,
					&sdk.ListTagsForResourcesInput{ResourceType: types.TagResourceTypeHostedzone, ResourceIds: chunk})
			})
		if err != nil {
			return nil, err
		}
		for _, set := range out.ResourceTagSets {
			for _, tag := range set.Tags {
				if of, ok := tags[ZoneID(aws.ToString(set.ResourceId))]; ok {
					of[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
				}
			}
		}
	}
	return tags, nil
}

// Cursor is a position in a listing. The zero value is the start of the zone.
type Cursor struct{ name, recordType, id string }

// From returns the position of the first set at or after a name.
func From(name string) Cursor { return Cursor{name: name + "."} }

// Name returns the name of the first set that is yet to be listed.
func (c Cursor) Name() string { return record.Name(c.name) }

// Page is a run of sets in listing order. Pages are not isolated from one another.
type Page struct {
	Sets []record.Set
	// Next is nil at the end of the zone. A short page says nothing about that.
	Next *Cursor
}

// List reads one page of at most size sets.
func (c *Client) List(ctx context.Context, zone string, from Cursor, size int32, priority Priority) (Page, error) {
	in := &sdk.ListResourceRecordSetsInput{
		HostedZoneId: &zone, MaxItems: &size,
		StartRecordName: optional(from.name), StartRecordType: types.RRType(from.recordType),
		StartRecordIdentifier: optional(from.id),
	}
	out, err := read(ctx, c, "ListResourceRecordSets", priority,
		func(ctx context.Context) (*sdk.ListResourceRecordSetsOutput, error) {
			return c.API.ListResourceRecordSets(ctx, in)
		})
	if err != nil {
		return Page{}, err
	}
	page := Page{Sets: make([]record.Set, len(out.ResourceRecordSets))}
	for i := range out.ResourceRecordSets {
		page.Sets[i] = fromSDK(&out.ResourceRecordSets[i])
	}
	if out.IsTruncated {
		page.Next = &Cursor{
			aws.ToString(out.NextRecordName), string(out.NextRecordType), aws.ToString(out.NextRecordIdentifier),
		}
		if *page.Next == from || page.Next.name == "" {
			return Page{}, fmt.Errorf("ListResourceRecordSets: the listing does not get past %q", from.name)
		}
	}
	return page, nil
}

// Submit sends one batch, once, and returns Route 53's id of the change.
// It is resent only after throttling, which is the one answer that promises that
// nothing happened. The context ends the wait for a turn, but not a request in flight.
//
// The error is a [*Rejection] or wraps [ErrNotSent] if nothing changed. After
// any other, the batch may have landed, or may land yet.
func (c *Client) Submit(ctx context.Context, zone, comment string, changes []record.Change) (string, error) {
	const operation = "ChangeResourceRecordSets"
	batch, cost := &types.ChangeBatch{Changes: make([]types.Change, len(changes))}, 0
	if comment != "" {
		batch.Comment = &comment
	}
	for i, change := range changes {
		batch.Changes[i] = types.Change{Action: types.ChangeAction(change.Action), ResourceRecordSet: toSDK(change.Set)}
		cost += change.Cost()
	}
	for attempt, charge := 1, cost; ; attempt++ {
		if err := c.Pacer.wait(ctx, Urgent, charge); err != nil {
			return "", fmt.Errorf("%w: %w", ErrNotSent, err)
		}
		flight, cancel := context.WithTimeout(context.WithoutCancel(ctx), WriteTimeout)
		out, err := c.API.ChangeResourceRecordSets(flight,
			&sdk.ChangeResourceRecordSetsInput{HostedZoneId: &zone, ChangeBatch: batch})
		cancel()
		outcome := c.observe(operation, err)
		if lacksCredentials(err) {
			return "", fmt.Errorf("%w: %w", ErrNotSent, describe(operation, err))
		}
		switch outcome {
		case outcomeOK:
			return changeID(out), nil
		case outcomeRejected, outcomeDenied:
			return "", newRejection(err, changes)
		case outcomeError:
			return "", describe(operation, err)
		case outcomeThrottled:
			// The reply does not say which limit was hit. If waiting for a
			// request did not help, wait for the changes too.
			charge = 0
			if attempt%2 == 0 {
				charge = cost
			}
		default:
			charge = 0
		}
		if attempt == throttleAttempts || c.Pacer.backOff(ctx, attempt) != nil {
			return "", fmt.Errorf("%w: %w", ErrNotSent, describe(operation, err))
		}
	}
}

func changeID(out *sdk.ChangeResourceRecordSetsOutput) string {
	if out == nil || out.ChangeInfo == nil || out.ChangeInfo.Id == nil {
		return ""
	}
	return strings.TrimPrefix(*out.ChangeInfo.Id, "/change/")
}

func read[T any](
	ctx context.Context, c *Client, operation string, priority Priority, call func(context.Context) (*T, error),
) (*T, error) {
	for attempt, failures := 1, 0; ; attempt++ {
		if err := c.Pacer.wait(ctx, priority, 0); err != nil {
			return nil, fmt.Errorf("%s: %w", operation, err)
		}
		flight, cancel := context.WithTimeout(ctx, readTimeout)
		out, err := call(flight)
		cancel()
		switch c.observe(operation, err) {
		case outcomeOK:
			return out, nil
		case outcomeRejected, outcomeDenied:
			return nil, describe(operation, err)
		case outcomeError:
			failures++
		}
		if failures >= max(c.ReadAttempts, 1) || attempt == throttleAttempts+failures ||
			c.Pacer.backOff(ctx, attempt) != nil {
			return nil, describe(operation, err)
		}
	}
}

// limitedApart has the calls whose own limit is far below the account's. Their throttling says nothing of the others.
var limitedApart = []string{"CreateHealthCheck", "DeleteHealthCheck", "GetHealthCheckStatus"}

// observe counts a request, and lets the pacer learn from it.
func (c *Client) observe(operation string, err error) string {
	outcome := classify(err)
	c.Metrics.Requests.WithLabelValues(operation, outcome).Inc()
	switch outcome {
	case outcomeThrottled:
		c.Metrics.Throttles.WithLabelValues(operation).Inc()
		if !slices.Contains(limitedApart, operation) {
			c.Pacer.slowDown()
		}
	case outcomeBusy:
		c.Metrics.Throttles.WithLabelValues(operation).Inc()
	case outcomeOK:
		c.Pacer.speedUp()
	}
	return outcome
}

// At returns the position of the first set at or after a key. Its type and identifier may be empty.
func At(key record.Key) Cursor { return Cursor{key.Name + ".", key.Type, key.ID} }
