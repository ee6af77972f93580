package route53

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
)

// Identity is a way to get credentials. The zero value is the SDK's default chain.
type Identity struct {
	Profile    string
	Role       string
	ExternalID string
	// Caller tells this installation from others in CloudTrail, as part of a role session's name.
	Caller string
}

// defaultRegion is used if the SDK finds none.
const defaultRegion = "us-east-1"

var notInSessionName = regexp.MustCompile(`[^\w+=,.@-]`)

func (id Identity) sessionName() string {
	name := strings.TrimSuffix("external-dns-"+id.Caller, "-")
	return fmt.Sprintf("%.64s", notInSessionName.ReplaceAllString(name, "_"))
}

func (id Identity) String() string {
	switch {
	case id.Role != "" && id.Profile != "":
		return "role " + id.Role + " of profile " + id.Profile
	case id.Role != "":
		return "role " + id.Role
	case id.Profile != "":
		return "profile " + id.Profile
	}
	return "default credentials"
}

// Account is equal for identities that are known to share Route 53's limits.
func (id Identity) Account() string {
	if role, err := arn.Parse(id.Role); err == nil {
		return role.AccountID
	}
	return "profile " + id.Profile
}

// CheckRole says why a text is not the ARN of an IAM role.
func CheckRole(role string) error {
	if parsed, err := arn.Parse(role); err != nil || !strings.HasPrefix(parsed.Resource, "role/") {
		return fmt.Errorf("%q is not a role; write it like arn:aws:iam::123456789012:role/dns", role)
	}
	return nil
}

// Connect builds the SDK's client without calling AWS. Credentials, region and
// endpoint are the SDK's to find. The region chooses the partition, and where STS is called.
func Connect(ctx context.Context, id Identity) (API, error) { return connect(ctx, id, stuckAfter) }

func connect(
	ctx context.Context, id Identity, stuckAfter time.Duration, options ...func(*config.LoadOptions) error,
) (API, error) {
	load := func(ctx context.Context) (aws.Config, error) { return id.load(ctx, options) }
	cfg, err := load(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot load the AWS configuration for %s; "+
			"check --aws-profile and the AWS_* variables: %w", id, err)
	}
	cfg.Credentials = &credentials{load: load, stuckAfter: stuckAfter, cache: cfg.Credentials}
	cfg.APIOptions = nil // the Client sets the deadlines of Route 53's calls
	// The SDK would resend a write whose reply was lost, and so report success as a conflict.
	return sdk.NewFromConfig(cfg, func(o *sdk.Options) { o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 }), nil
}

func (id Identity) load(ctx context.Context, options []func(*config.LoadOptions) error) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, append([]func(*config.LoadOptions) error{
		config.WithSharedConfigProfile(id.Profile), config.WithDefaultRegion(defaultRegion),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, id.sessionName())
		}),
		config.WithLogger(logging.Nop{}),
		config.WithAPIOptions([]func(*middleware.Stack) error{limitFetch}),
	}, options...)...)
	if err == nil && id.Role != "" {
		source := cfg.Copy()
		source.Credentials = &credentials{stuckAfter: math.MaxInt64, cache: cfg.Credentials} // so that its failure is not blamed on the role
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(source), id.Role,
			func(o *stscreds.AssumeRoleOptions) {
				o.ExternalID, o.RoleSessionName = optional(id.ExternalID), id.sessionName()
			}))
	}
	return cfg, err
}
