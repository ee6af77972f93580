package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"unsafe"

	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/plan"
	"sigs.k8s.io/external-dns/provider"
	"sigs.k8s.io/external-dns/provider/aws"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/api"
)

// InTree returns external-dns's own AWS provider over the given client. Its
// constructor takes a client only from the environment, so this swaps it afterwards.
func InTree(ctx context.Context, cfg *externaldns.Config, client aws.Route53API) (provider.Provider, error) {
	p, err := aws.New(ctx, cfg, endpoint.NewDomainFilter(cfg.DomainFilter))
	if err != nil {
		return nil, err
	}
	return WithClient(p, client), nil
}

// WithClient returns a copy of an in-tree provider that has not been used, with another client.
func WithClient(inTree provider.Provider, client aws.Route53API) provider.Provider {
	p := new(*inTree.(*aws.AWSProvider))
	field := func(name string) reflect.Value {
		f := reflect.ValueOf(p).Elem().FieldByName(name)
		return reflect.NewAt(f.Type(), unsafe.Pointer(f.UnsafeAddr())).Elem()
	}
	field("clients").Set(reflect.ValueOf(map[string]aws.Route53API{"default": client}))
	queue, cache := field("failedChangesQueue"), field("zonesCache")
	queue.Set(reflect.MakeMap(queue.Type()))
	own := reflect.New(cache.Type().Elem())
	own.Elem().Set(cache.Elem())
	cache.Set(own)
	return p
}

// StatusError is an answer that the controller does not take for success.
type StatusError struct {
	Status int
	Body   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%d: %s", e.Status, strings.TrimSpace(e.Body))
}

// Webhook speaks the webhook protocol to a handler without a socket, so it
// works on virtual time. Unlike external-dns's client, it keeps an error's body.
type Webhook struct {
	Handler http.Handler
}

var _ provider.Provider = (*Webhook)(nil)

// Call sends in, if it is not nil, and decodes the answer into out, if that is not nil.
func (w *Webhook) Call(ctx context.Context, method, path string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, path, &body)
	if err != nil {
		return err
	}
	answer := httptest.NewRecorder()
	request.Header.Set("Accept", api.MediaType)
	request.Header.Set("Content-Type", api.MediaType)
	w.Handler.ServeHTTP(answer, request)
	switch {
	case out == nil && answer.Code == http.StatusNoContent:
		return nil
	case out == nil || answer.Code != http.StatusOK:
		return &StatusError{answer.Code, answer.Body.String()}
	}
	return json.Unmarshal(answer.Body.Bytes(), out)
}

// Records is GET /records.
func (w *Webhook) Records(ctx context.Context) (out []*endpoint.Endpoint, err error) {
	err = w.Call(ctx, http.MethodGet, "/records", nil, &out)
	return out, err
}

// ApplyChanges is POST /records.
func (w *Webhook) ApplyChanges(ctx context.Context, changes *plan.Changes) error {
	return w.Call(ctx, http.MethodPost, "/records", changes, nil)
}

// AdjustEndpoints is POST /adjustendpoints.
func (w *Webhook) AdjustEndpoints(in []*endpoint.Endpoint) (out []*endpoint.Endpoint, err error) {
	err = w.Call(context.Background(), http.MethodPost, "/adjustendpoints", in, &out)
	return out, err
}

// GetDomainFilter is GET /.
func (w *Webhook) GetDomainFilter() endpoint.DomainFilterInterface {
	filter := &endpoint.DomainFilter{}
	if err := w.Call(context.Background(), http.MethodGet, "/", nil, filter); err != nil {
		panic(err)
	}
	return filter
}
