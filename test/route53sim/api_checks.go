package route53sim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// The limits of the service model and the API reference.
const (
	maxChecksPage = 1_000
	maxReference  = 64
	maxTags       = 10 // in a call, and on a resource
	maxTagKey     = 128
	maxTagValue   = 256
)

func noSuchCheck(id string) *types.NoSuchHealthCheck {
	return &types.NoSuchHealthCheck{Message: new("A health check with id " + id + " does not exist.")} // wording invented
}

// checkFor finds a check in the actor's account. The caller holds the lock.
func (s *Sim) checkFor(actor, id string) (*check, error) {
	if c := s.checks[id]; c.exists() && c.in(s.accounts[actor]) {
		return c, nil
	}
	return nil, noSuchCheck(id)
}

// serveChange is serve for a call that changes something other than a record set, and so can land late.
// change runs with the lock held.
func serveChange[T any](ctx context.Context, s *Sim, c Call, change func() (*T, error)) (*T, error) {
	f, err := s.arrive(ctx, c)
	if err != nil {
		return nil, asSDKError(c.Op, err)
	}
	var out *T
	late := f.Hold || f.LandAfter > 0
	if err = f.Err; err == nil || late {
		err = s.admit(c)
	}
	switch {
	case err != nil:
	case late:
		s.postpone(&LateWrite{Op: c.Op, Batch: Batch{Actor: c.Actor, Late: true}, apply: func() { _, _ = change() }}, f)
		err = cmp.Or(f.Err, ErrConnectionLost)
	default:
		s.locked(func() { out, err = change() })
	}
	if err = s.depart(ctx, c, f, err); err != nil {
		return nil, asSDKError(c.Op, err)
	}
	return out, nil
}

// CreateHealthCheck makes a check, or returns the one that has this caller reference and these settings.
// A reference is never free again: AWS keeps that of a deleted check for an unstated number of days.
func (c *Client) CreateHealthCheck(ctx context.Context, in *route53.CreateHealthCheckInput, _ ...func(*route53.Options)) (*route53.CreateHealthCheckOutput, error) {
	call := Call{Actor: c.actor, Op: OpCreateCheck, CallerReference: aws.ToString(in.CallerReference)}
	config := cloneConfig(in.HealthCheckConfig)
	return serveChange(ctx, c.sim, call, func() (*route53.CreateHealthCheckOutput, error) {
		made, err := c.sim.createCheck(c.actor, call.CallerReference, config)
		if err != nil {
			return nil, err
		}
		return &route53.CreateHealthCheckOutput{HealthCheck: made.forSDK(), Location: new(apiRoot + "/healthcheck/" + made.ID)}, nil
	})
}

// createCheck's error wording is invented. The caller holds the lock.
func (s *Sim) createCheck(actor, reference string, config *types.HealthCheckConfig) (*check, error) {
	if badLength(&reference, 1, maxReference) {
		return nil, schemaFault("CallerReference")
	}
	if err := checkConfig(config); err != nil {
		return nil, err
	}
	config = withDefaults(config)
	account, held := s.accounts[actor], 0
	for _, c := range s.checksWhere(func(c *check) bool { return c.in(account) }) {
		if c.CallerReference == reference {
			if c.exists() && reflect.DeepEqual(&c.Config, config) {
				return c, nil
			}
			return nil, &types.HealthCheckAlreadyExists{Message: new("A different health check has already been created with the caller reference " + reference)}
		}
		if c.exists() {
			held++
		}
	}
	if held >= s.checkQuota {
		return nil, &types.TooManyHealthChecks{Message: new("Exceeded limit MAX_HEALTH_CHECKS_BY_OWNER")}
	}
	// AWS's ids are random, so a listing is not in order of age. The multiplier scatters these.
	n := uint32(s.checkVersion + 1)
	made := &check{HealthCheck: HealthCheck{
		ID: fmt.Sprintf("%08x-0000-4000-8000-%012d", n*2654435761, n), CallerReference: reference, Actor: actor, Account: account, Config: *config,
	}}
	s.addCheck(made)
	return made, nil
}

// GetHealthCheck describes one check.
func (c *Client) GetHealthCheck(ctx context.Context, in *route53.GetHealthCheckInput, _ ...func(*route53.Options)) (*route53.GetHealthCheckOutput, error) {
	s := c.sim
	call := Call{Actor: c.actor, Op: OpGetCheck, HealthCheckID: aws.ToString(in.HealthCheckId)}
	return serve(ctx, s, call, func(Fault) (*route53.GetHealthCheckOutput, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		found, err := s.checkFor(c.actor, call.HealthCheckID)
		if err != nil {
			return nil, err
		}
		return &route53.GetHealthCheckOutput{HealthCheck: found.forSDK()}, nil
	})
}

// GetHealthCheckStatus gives what each checker found in the last round, and nothing before the first. The wording is from memory.
func (c *Client) GetHealthCheckStatus(ctx context.Context, in *route53.GetHealthCheckStatusInput, _ ...func(*route53.Options)) (*route53.GetHealthCheckStatusOutput, error) {
	s := c.sim
	call := Call{Actor: c.actor, Op: OpCheckStatus, HealthCheckID: aws.ToString(in.HealthCheckId)}
	return serve(ctx, s, call, func(Fault) (*route53.GetHealthCheckStatusOutput, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		found, err := s.checkFor(c.actor, call.HealthCheckID)
		if err != nil {
			return nil, err
		}
		if !hasEndpoint(found.Config.Type) {
			return nil, invalidInput("GetHealthCheckStatus cannot be used for a calculated health check.") // wording invented
		}
		out := &route53.GetHealthCheckStatusOutput{}
		for _, region := range []types.HealthCheckRegion{types.HealthCheckRegionUsEast1, types.HealthCheckRegionEuWest1, types.HealthCheckRegionApSoutheast1} {
			if found.report != "" {
				report := &types.StatusReport{Status: new(found.report), CheckedTime: new(time.Now().UTC())}
				out.HealthCheckObservations = append(out.HealthCheckObservations, types.HealthCheckObservation{Region: region, StatusReport: report})
			}
		}
		return out, nil
	})
}

// ListHealthChecks returns one page of the account's checks, ordered by id.
func (c *Client) ListHealthChecks(ctx context.Context, in *route53.ListHealthChecksInput, _ ...func(*route53.Options)) (*route53.ListHealthChecksOutput, error) {
	s := c.sim
	in = cmp.Or(in, &route53.ListHealthChecksInput{})
	marker := aws.ToString(in.Marker)
	return serve(ctx, s, Call{Actor: c.actor, Op: OpListChecks, Continues: marker != ""}, func(f Fault) (*route53.ListHealthChecksOutput, error) {
		asked, err := itemsAsked(in.MaxItems, maxChecksPage)
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		seen := func(version int, at time.Time) bool {
			return version > 0 && version <= s.checkVersion-f.Lag && time.Since(at) >= f.LagTime
		}
		out := &route53.ListHealthChecksOutput{Marker: &marker, MaxItems: new(int32(asked))}
		for _, id := range slices.Sorted(maps.Keys(s.checks)) {
			k := s.checks[id]
			if id < marker || !k.in(s.accounts[c.actor]) || !k.declared && !seen(k.born, k.Created) || seen(k.died, k.Deleted) {
				continue
			}
			if len(out.HealthChecks) == f.pageSize(asked) {
				out.IsTruncated, out.NextMarker = true, &id
				break
			}
			out.HealthChecks = append(out.HealthChecks, *k.forSDK())
		}
		return out, nil
	})
}

// DeleteHealthCheck deletes a check, even one that sets name; see [HealthCheck.InUse].
func (c *Client) DeleteHealthCheck(ctx context.Context, in *route53.DeleteHealthCheckInput, _ ...func(*route53.Options)) (*route53.DeleteHealthCheckOutput, error) {
	call := Call{Actor: c.actor, Op: OpDeleteCheck, HealthCheckID: aws.ToString(in.HealthCheckId)}
	return serveChange(ctx, c.sim, call, func() (*route53.DeleteHealthCheckOutput, error) {
		found, err := c.sim.checkFor(c.actor, call.HealthCheckID)
		if err != nil {
			return nil, err
		}
		c.sim.removeCheck(found)
		return &route53.DeleteHealthCheckOutput{}, nil
	})
}

// ChangeTagsForResource adds, replaces and removes the tags of a check. Those of a zone cannot be changed.
func (c *Client) ChangeTagsForResource(ctx context.Context, in *route53.ChangeTagsForResourceInput, _ ...func(*route53.Options)) (*route53.ChangeTagsForResourceOutput, error) {
	call := Call{Actor: c.actor, Op: OpChangeTags, HealthCheckID: aws.ToString(in.ResourceId)}
	refusal, remove, add := checkTagging(in), slices.Clone(in.RemoveTagKeys), map[string]string{}
	for _, tag := range in.AddTags {
		add[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return serveChange(ctx, c.sim, call, func() (*route53.ChangeTagsForResourceOutput, error) {
		found, err := c.sim.checkFor(c.actor, call.HealthCheckID)
		if err = cmp.Or(refusal, err); err != nil {
			return nil, err
		}
		tags := maps.Clone(found.Tags)
		maps.DeleteFunc(tags, func(key, _ string) bool { return slices.Contains(remove, key) })
		maps.Copy(tags, add)
		if len(tags) > maxTags {
			return nil, invalidInput("A resource cannot have more than %d tags.", maxTags) // wording invented
		}
		found.Tags = tags
		return &route53.ChangeTagsForResourceOutput{}, nil
	})
}

func checkTagging(in *route53.ChangeTagsForResourceInput) error {
	switch {
	case in.ResourceType != types.TagResourceTypeHealthcheck:
		return invalidInput("route53sim changes the tags of health checks only, not of a %q", in.ResourceType)
	case len(in.AddTags) > maxTags:
		return schemaFault("AddTags")
	case len(in.RemoveTagKeys) > maxTags:
		return schemaFault("RemoveTagKeys")
	}
	for _, tag := range in.AddTags {
		if tag.Key == nil || badLength(tag.Key, 1, maxTagKey) || badLength(tag.Value, 0, maxTagValue) {
			return schemaFault("Tag")
		}
	}
	return nil
}
