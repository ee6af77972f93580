package bench

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go/middleware"
	intree "sigs.k8s.io/external-dns/provider/aws"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// retrying puts the SDK's own retry middleware, set up as external-dns does it, before
// the simulator. Going without HTTP and XML makes hours of virtual time affordable.
type retrying struct {
	*sim.Client
	retryer aws.Retryer
}

func withRetries(client *sim.Client) intree.Route53API {
	return retrying{client, retry.AddWithMaxAttempts(retry.NewStandard(), controllerConfig("").AWSAPIRetries)}
}

type option = func(*route53.Options)

func attempt[In, Out any](ctx context.Context, retryer aws.Retryer, in *In, call func(context.Context, *In, ...option) (*Out, error)) (out *Out, err error) {
	_, _, err = retry.NewAttemptMiddleware(retryer, func(request any) any { return request }).HandleFinalize(ctx, middleware.FinalizeInput{},
		middleware.FinalizeHandlerFunc(func(ctx context.Context, _ middleware.FinalizeInput) (_ middleware.FinalizeOutput, _ middleware.Metadata, err error) {
			out, err = call(ctx, in)
			return middleware.FinalizeOutput{}, middleware.Metadata{}, err
		}))
	return out, err
}

func (r retrying) ListHostedZones(ctx context.Context, in *route53.ListHostedZonesInput, _ ...option) (*route53.ListHostedZonesOutput, error) {
	return attempt(ctx, r.retryer, in, r.Client.ListHostedZones)
}

func (r retrying) ListResourceRecordSets(ctx context.Context, in *route53.ListResourceRecordSetsInput, _ ...option) (*route53.ListResourceRecordSetsOutput, error) {
	return attempt(ctx, r.retryer, in, r.Client.ListResourceRecordSets)
}

func (r retrying) ChangeResourceRecordSets(ctx context.Context, in *route53.ChangeResourceRecordSetsInput, _ ...option) (*route53.ChangeResourceRecordSetsOutput, error) {
	return attempt(ctx, r.retryer, in, r.Client.ChangeResourceRecordSets)
}
