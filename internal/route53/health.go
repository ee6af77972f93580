package route53

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// The reasons why a call about a health check failed for certain. After any
// other error, a create or delete may have happened.
var (
	ErrCheckQuota = errors.New("the account has as many health checks as it may; delete some, " +
		"or ask AWS to raise the quota")
	ErrCheckRefused  = errors.New("the health check was refused")
	ErrReferenceUsed = errors.New("the caller reference has been used for another health check")
)

// HealthCheck is a health check as it is listed.
type HealthCheck struct {
	ID string
	// Reference is the CallerReference that it was created with.
	Reference string
	URL       CheckURL
	// Disabled and Inverted are settings that someone may have changed in the console.
	Disabled, Inverted bool
}

// CheckURL is what a health check asks. Host is a name or an IP address, and Path includes any query.
type CheckURL struct {
	Scheme, Host string
	Port         int32
	Path         string
}

// DefaultPort returns the port of a URL that names none, or 0.
func DefaultPort(scheme string) int32 { return map[string]int32{"http": 80, "https": 443}[scheme] }

func (u CheckURL) String() string {
	host := net.JoinHostPort(u.Host, strconv.Itoa(int(u.Port)))
	if u.Port == DefaultPort(u.Scheme) {
		host = host[:strings.LastIndexByte(host, ':')]
	}
	return u.Scheme + "://" + host + u.Path
}

func (u CheckURL) config() *types.HealthCheckConfig {
	c := &types.HealthCheckConfig{
		Type: types.HealthCheckType(strings.ToUpper(u.Scheme)), Port: &u.Port, ResourcePath: optional(u.Path),
	}
	if _, err := netip.ParseAddr(u.Host); err == nil {
		c.IPAddress = &u.Host
	} else {
		c.FullyQualifiedDomainName = &u.Host
	}
	if u.Scheme == "https" {
		c.EnableSNI = aws.Bool(c.IPAddress == nil)
	}
	return c
}

func checkFromSDK(h *types.HealthCheck) HealthCheck {
	check := HealthCheck{ID: aws.ToString(h.Id), Reference: aws.ToString(h.CallerReference)}
	if c := h.HealthCheckConfig; c != nil {
		check.URL = CheckURL{
			strings.ToLower(string(c.Type)), aws.ToString(c.FullyQualifiedDomainName),
			aws.ToInt32(c.Port), aws.ToString(c.ResourcePath),
		}
		check.Disabled, check.Inverted = aws.ToBool(c.Disabled), aws.ToBool(c.Inverted)
		if ip, err := netip.ParseAddr(aws.ToString(c.IPAddress)); err == nil {
			check.URL.Host = ip.String()
		}
	}
	return check
}

// HealthChecks lists every health check of the account.
func (c *Client) HealthChecks(ctx context.Context) ([]HealthCheck, error) {
	const pageSize = 1000
	var checks []HealthCheck
	for marker := (*string)(nil); ; {
		out, err := read(ctx, c, "ListHealthChecks", Urgent,
			func(ctx context.Context) (*sdk.ListHealthChecksOutput, error) {
				return c.API.ListHealthChecks(ctx,
					&sdk.ListHealthChecksInput{Marker: marker, MaxItems: aws.Int32(pageSize)})
			})
		if err != nil {
			return nil, err
		}
		for i := range out.HealthChecks {
			checks = append(checks, checkFromSDK(&out.HealthChecks[i]))
		}
		if !out.IsTruncated || out.NextMarker == nil {
			return checks, nil
		}
		if *out.NextMarker == aws.ToString(marker) {
			return nil, fmt.Errorf("ListHealthChecks: the listing does not get past %q", *marker)
		}
		marker = out.NextMarker
	}
}

// CreateHealthCheck makes a check with AWS's defaults: a probe every 30 s, and three to change the verdict.
// It is retried like a read, since the same reference and URL give the same check.
func (c *Client) CreateHealthCheck(ctx context.Context, reference string, url CheckURL) (HealthCheck, error) {
	var last error
	out, err := read(ctx, c, "CreateHealthCheck", Urgent,
		func(ctx context.Context) (out *sdk.CreateHealthCheckOutput, _ error) {
			out, last = c.API.CreateHealthCheck(ctx,
				&sdk.CreateHealthCheckInput{CallerReference: &reference, HealthCheckConfig: url.config()})
			return out, last
		})
	switch code := codeOf(last); {
	case code == "TooManyHealthChecks":
		return HealthCheck{}, ErrCheckQuota
	case code == "HealthCheckAlreadyExists":
		return HealthCheck{}, ErrReferenceUsed
	case code == "InvalidInput":
		return HealthCheck{}, fmt.Errorf("%w: %w", ErrCheckRefused, plain(last))
	case err != nil:
		return HealthCheck{}, err
	case out.HealthCheck == nil || out.HealthCheck.Id == nil:
		return HealthCheck{}, errors.New("CreateHealthCheck: the answer names no check")
	}
	return HealthCheck{ID: *out.HealthCheck.Id, Reference: reference, URL: url}, nil
}

// DeleteHealthCheck deletes a check, if it exists. Route 53 does so even while record sets name it.
func (c *Client) DeleteHealthCheck(ctx context.Context, id string) error {
	var last error
	_, err := read(ctx, c, "DeleteHealthCheck", Urgent,
		func(ctx context.Context) (out *sdk.DeleteHealthCheckOutput, _ error) {
			out, last = c.API.DeleteHealthCheck(ctx, &sdk.DeleteHealthCheckInput{HealthCheckId: &id})
			return out, last
		})
	if codeOf(last) == "NoSuchHealthCheck" {
		return nil
	}
	return err
}
