package route53

import (
	"context"
	"errors"
	"net"
	"net/http"
	"testing"

	"github.com/aws/smithy-go"
	transport "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
)

func TestOnlyDenialsAndBadCredentialsLast(t *testing.T) {
	reply := func(status int, code string) error {
		return &transport.ResponseError{
			Response: &transport.Response{Response: &http.Response{StatusCode: status}},
			Err:      &smithy.GenericAPIError{Code: code, Message: "AccessDenied: only the code counts"},
		}
	}
	for err, lasts := range map[error]bool{
		reply(403, "AccessDenied"):                             true,
		reply(404, "NoSuchHostedZone"):                         true,
		reply(403, "InvalidClientTokenId"):                     true,
		reply(403, "SignatureDoesNotMatch"):                    true,
		reply(400, "ExpiredTokenException"):                    true,
		blame("role", "", reply(403, "AccessDenied")):          true,
		blame("role", "", reply(400, "InvalidIdentityToken")):  true,
		blame("", "", errors.New("no EC2 IMDS role found")):    true,
		reply(400, "Throttling"):                               false,
		reply(503, "ServiceUnavailable"):                       false,
		&net.OpError{Err: errors.New("connection refused")}:    false,
		context.DeadlineExceeded:                               false,
		blame("role", "", context.DeadlineExceeded):            false,
		blame("role", "", reply(400, "Throttling")):            false,
		blame("role", "", reply(400, "IDPCommunicationError")): false,
		blame("role", "", reply(500, "InternalFailure")):       false,
	} {
		assert.Equal(t, lasts, IsLasting(describe("ListHostedZones", err)), "%v", err)
	}
	assert.False(t, IsLasting(nil))
}
