package route53sim

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
)

// Errors for [Fault.Err]. Any smithy.APIError will do as well; every other error
// reaches the caller as a broken connection.
var (
	ErrThrottling   error = &smithy.GenericAPIError{Code: "Throttling", Message: "Rate exceeded"}
	ErrAccessDenied error = &smithy.GenericAPIError{Code: "AccessDenied", Message: "User is not authorized to access this resource"}
	ErrUnavailable  error = &smithy.GenericAPIError{Code: "ServiceUnavailable", Message: "Service is unavailable"}
	ErrInternal     error = &smithy.GenericAPIError{Code: "InternalFailure", Message: "An internal error occurred"}
	ErrPriorRequest error = &types.PriorRequestNotComplete{
		Message: new("The request was rejected because Route 53 was still processing a prior request."),
	}
	ErrConnectionLost = errors.New("connection reset by peer")
)

func status(err smithy.APIError) int {
	switch err.ErrorCode() {
	case "AccessDenied", "ExpiredToken", "InvalidClientTokenId":
		return http.StatusForbidden
	case "NoSuchHostedZone", "NoSuchChange", "NoSuchHealthCheck", "UnknownOperationException":
		return http.StatusNotFound
	case "HostedZoneAlreadyExists", "HealthCheckAlreadyExists":
		return http.StatusConflict
	case "InternalFailure":
		return http.StatusInternalServerError
	case "ServiceUnavailable":
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}

func invalidInput(format string, args ...any) error {
	return &types.InvalidInput{Message: new(fmt.Sprintf(format, args...))}
}

func noSuchZone(id string) error {
	return &types.NoSuchHostedZone{Message: new("No hosted zone found with ID: " + id)}
}

// rejection turns a batch's problems into one error, or nil if there are none.
func (s *Sim) rejection(problems ...string) error {
	if len(problems) == 0 {
		return nil
	}
	if s.readings.FirstErrorOnly {
		problems = problems[:1]
	}
	if s.maxErrors > 0 {
		problems = problems[:min(len(problems), s.maxErrors)]
	}
	if s.readings.LegacyErrors {
		// The message is the SDK's own, which it gives to every reply of this form.
		return &types.InvalidChangeBatch{Message: new("ChangeBatch errors occurred"), Messages: problems}
	}
	return &types.InvalidChangeBatch{Message: new("[" + strings.Join(problems, ", ") + "]")}
}
