package route53

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
)

// healthyAbove is the percentage of checkers above which Route 53 takes an endpoint for healthy.
const healthyAbove = 18

// Verdict is what Route 53's checkers last found. With neither field set, none has reported yet.
type Verdict struct {
	Passes bool
	// Failure is what one of them says of a check that fails.
	Failure string
}

// Verdict asks for that of a check of an endpoint. A check that does not exist has none.
func (c *Client) Verdict(ctx context.Context, check HealthCheck) (Verdict, error) {
	if check.Disabled {
		return Verdict{Passes: !check.Inverted, Failure: failureIf(check.Inverted, "it is disabled and inverted")}, nil
	}
	if err := reserve(ctx, c.Pacer.statuses, 1); err != nil {
		return Verdict{}, err
	}
	var last error
	out, err := read(ctx, c, "GetHealthCheckStatus", Background,
		func(ctx context.Context) (out *sdk.GetHealthCheckStatusOutput, _ error) {
			out, last = c.API.GetHealthCheckStatus(ctx, &sdk.GetHealthCheckStatusInput{HealthCheckId: &check.ID})
			return out, last
		})
	if codeOf(last) == "NoSuchHealthCheck" {
		return Verdict{}, nil
	}
	if err != nil {
		return Verdict{}, err
	}
	var passed, reports int
	failure := "it is inverted"
	for _, o := range out.HealthCheckObservations {
		if o.StatusReport == nil {
			continue
		}
		// AWS documents no wording. A report of any other kind counts for neither side.
		switch text := aws.ToString(o.StatusReport.Status); {
		case strings.HasPrefix(text, "Success"):
			passed, reports = passed+1, reports+1
		case strings.HasPrefix(text, "Failure"):
			failure, reports = text, reports+1
		}
	}
	if reports == 0 {
		return Verdict{}, nil
	}
	passes := 100*passed > healthyAbove*reports != check.Inverted
	return Verdict{Passes: passes, Failure: failureIf(!passes, failure)}, nil
}

func failureIf(fails bool, text string) string {
	if fails {
		return text
	}
	return ""
}
