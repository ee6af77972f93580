package route53

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// The SDK's cache lets all callers share one fetch of credentials, and takes their
// deadlines off it. A fetch that is never answered would fail every later request.
const (
	// fetchTimeout ends a call to STS, SSO, the container endpoint or the instance's metadata.
	fetchTimeout = 10 * time.Second
	// stuckAfter is when a fetch that cannot be ended is left behind. The SDK kills a
	// credential_process after a minute, but then waits for every child that shares its output.
	stuckAfter = 65 * time.Second
)

// credentialsError says why a request could not be signed. Route 53 never saw it.
type credentialsError struct {
	// role is the one that could not be assumed, if that is known.
	role string
	// region is that of the STS that was asked.
	region string
	err    error
}

func (e *credentialsError) Unwrap() error { return e.err }

func (e *credentialsError) Error() string {
	reason := plain(e.err).Error()
	if errors.Is(e.err, context.DeadlineExceeded) {
		reason = "no answer in time"
	}
	if e.role == "" {
		return "cannot get AWS credentials: " + reason + "; give the pod an IAM role, through IRSA or Pod Identity"
	}
	text := fmt.Sprintf("cannot assume the role %s: %s", e.role, reason)
	if isDenial(e.err) {
		text += "; check that the role's trust policy admits this identity, " +
			"with its external id if it has one, and that the identity is allowed sts:AssumeRole"
	}
	if e.region == defaultRegion {
		return text + "; STS was called in " + e.region + ", as it is unless AWS_REGION names another region"
	}
	return text + "; STS was called in " + e.region
}

func isDenial(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && (api.ErrorCode() == "AccessDenied" || api.ErrorCode() == "AccessDeniedException")
}

// blame marks a failed fetch. In a chain of roles, the first that failed keeps the blame.
func blame(role, region string, err error) error {
	if first, ok := errors.AsType[*credentialsError](err); ok {
		return first
	}
	return &credentialsError{role, region, err}
}

// limitFetch is an option for the clients that fetch credentials. It gives each call its deadline.
func limitFetch(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("LimitFetch", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		out, metadata, err := next.HandleInitialize(ctx, in)
		if err != nil {
			region := awsmiddleware.GetRegion(ctx)
			switch call := in.Parameters.(type) {
			case *sts.AssumeRoleInput:
				err = blame(aws.ToString(call.RoleArn), region, err)
			case *sts.AssumeRoleWithWebIdentityInput:
				err = blame(aws.ToString(call.RoleArn), region, err)
			}
		}
		return out, metadata, err
	}), middleware.After)
}

// credentials stands before the SDK's cache. It marks every failure, and replaces a cache that is stuck.
type credentials struct {
	load       func(context.Context) (aws.Config, error)
	stuckAfter time.Duration

	mu          sync.Mutex
	cache       aws.CredentialsProvider
	silentSince time.Time // zero if the last caller got an answer
}

func (c *credentials) current() aws.CredentialsProvider {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cache
}

// Retrieve implements [aws.CredentialsProvider].
func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	began := time.Now()
	got, err := c.current().Retrieve(ctx)
	if c.isStuck(began, err != nil && ctx.Err() != nil) {
		if cfg, err := c.load(context.WithoutCancel(ctx)); err == nil {
			c.mu.Lock()
			c.cache = cfg.Credentials
			c.mu.Unlock()
		}
	}
	if err != nil {
		return got, blame("", "", err)
	}
	return got, nil
}

// isStuck notes how a wait ended. It is true once for each long silence.
func (c *credentials) isStuck(began time.Time, gaveUp bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.silentSince.IsZero() {
		c.silentSince = began
	}
	stuck := gaveUp && time.Since(c.silentSince) >= c.stuckAfter
	if stuck || !gaveUp {
		c.silentSince = time.Time{}
	}
	return stuck
}

// InvalidateCredentials is how the SDK tells its cache of credentials that AWS calls expired.
func (c *credentials) InvalidateCredentials(rejected aws.Credentials) {
	if cache, ok := c.current().(*aws.CredentialsCache); ok {
		cache.InvalidateCredentials(rejected)
	}
}
