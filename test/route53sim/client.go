package route53sim

import (
	"context"
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const requestID = "00000000-0000-4000-8000-000000000000"

// Client calls a simulator in process. Its methods have the signatures and the
// errors of the SDK's *route53.Client. It makes one attempt, and ignores options.
type Client struct {
	sim   *Sim
	actor string
}

// Client returns a client whose calls are made as actor.
func (s *Sim) Client(actor string) *Client { return &Client{s, actor} }

// asSDKError wraps an outcome in the layers that the SDK would.
func asSDKError(op Op, err error) error {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		response := &smithyhttp.Response{Response: &http.Response{StatusCode: status(api), Header: http.Header{}}}
		err = &awshttp.ResponseError{RequestID: requestID, ResponseError: &smithyhttp.ResponseError{Response: response, Err: api}}
	} else if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		err = &aws.RequestCanceledError{Err: err}
	} else {
		err = &smithyhttp.RequestSendError{Err: err}
	}
	return &smithy.OperationError{ServiceID: route53.ServiceID, OperationName: string(op), Err: err}
}
