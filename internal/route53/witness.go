package route53

import (
	"context"
	"errors"

	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
)

// Answer is what the last request got, without the prose. The zero value is no answer at all.
type Answer struct {
	OK bool
	// Code is AWS's error code.
	Code string
	// Denied is set if IAM refused the request, and RoleDenied if STS refused the role that was to sign it.
	Denied, RoleDenied bool
	// Itemised is set if a rejection gave its reasons as a list, the form of before 2018.
	Itemised bool
}

// Witness is an [API] that keeps what a [Client] leaves out of its errors. It is for one caller at a time.
type Witness struct {
	API
	Last Answer
}

func (w *Witness) note(err error) {
	w.Last = Answer{OK: err == nil}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		w.Last.Code = api.ErrorCode()
	}
	if unsigned, ok := errors.AsType[*credentialsError](err); ok {
		w.Last.RoleDenied = unsigned.role != "" && isDenial(err)
	} else {
		w.Last.Denied = isDenial(err)
	}
	if batch, ok := errors.AsType[*types.InvalidChangeBatch](err); ok {
		w.Last.Itemised = len(batch.Messages) > 0
	}
}

// ListHostedZones implements [API].
func (w *Witness) ListHostedZones(
	ctx context.Context, in *sdk.ListHostedZonesInput, options ...func(*sdk.Options),
) (*sdk.ListHostedZonesOutput, error) {
	out, err := w.API.ListHostedZones(ctx, in, options...)
	w.note(err)
	return out, err
}

// ListTagsForResources implements [API].
func (w *Witness) ListTagsForResources(
	ctx context.Context, in *sdk.ListTagsForResourcesInput, options ...func(*sdk.Options),
) (*sdk.ListTagsForResourcesOutput, error) {
	out, err := w.API.ListTagsForResources(ctx, in, options...)
	w.note(err)
	return out, err
}

// ListResourceRecordSets implements [API].
func (w *Witness) ListResourceRecordSets(
	ctx context.Context, in *sdk.ListResourceRecordSetsInput, options ...func(*sdk.Options),
) (*sdk.ListResourceRecordSetsOutput, error) {
	out, err := w.API.ListResourceRecordSets(ctx, in, options...)
	w.note(err)
	return out, err
}

// ChangeResourceRecordSets implements [API].
func (w *Witness) ChangeResourceRecordSets(
	ctx context.Context, in *sdk.ChangeResourceRecordSetsInput, options ...func(*sdk.Options),
) (*sdk.ChangeResourceRecordSetsOutput, error) {
	out, err := w.API.ChangeResourceRecordSets(ctx, in, options...)
	w.note(err)
	return out, err
}
