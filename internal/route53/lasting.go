package route53

import (
	"context"
	"errors"
	"regexp"

	"github.com/aws/smithy-go"
)

// refusedRead matches the start of what describe says of a denial, a
// deleted zone, and credentials that AWS does not know.
var refusedRead = regexp.MustCompile(`^\w+: (AccessDenied|NoSuchHostedZone|ExpiredToken|InvalidClientTokenId|SignatureDoesNotMatch)(Exception)?: `)

// IsLasting reports whether a read failed in a way that waiting will not cure: it was
// denied, its zone is gone, or its credentials are missing or wrong. Throttling, silence and outages pass.
func IsLasting(err error) bool {
	if !isUnsigned(err) {
		return err != nil && refusedRead.MatchString(err.Error())
	}
	if reply, ok := errors.AsType[interface {
		error
		HTTPStatusCode() int
	}](err); ok && (reply.HTTPStatusCode() >= 500 || reply.HTTPStatusCode() == 429) {
		return false
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return classify(api) != outcomeThrottled && api.ErrorCode() != "IDPCommunicationError"
	}
	return !errors.Is(err, context.DeadlineExceeded)
}
