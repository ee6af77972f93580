package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

const (
	component      = "external-dns-route53-webhook"
	pageSize       = 500
	requestTimeout = 30 * time.Second
)

// api makes the requests. It decodes one object at a time, straight into a wireObject. The
// dynamic client would hold a whole page as nested maps, many times the size of its JSON.
type api struct {
	rest   *rest.RESTClient
	dialer *connrotation.Dialer
}

// newAPI returns an api whose dials end with life.
func newAPI(life context.Context, config *rest.Config) (*api, error) {
	dialer := connrotation.NewDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		return (&net.Dialer{}).DialContext(ctx, network, address)
	})
	config = dynamic.ConfigFor(config) // for its serializer, which knows Status
	config.UserAgent = component
	config.Dial = dialer.DialContext
	config.QPS = -1 // each caller paces itself, so that one kind's retries delay no other
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	client, err := rest.UnversionedRESTClientForConfigAndClient(config,
		&http.Client{Transport: impatient{transport, requestTimeout}})
	if err != nil {
		return nil, err
	}
	return &api{rest: client, dialer: dialer}, nil
}

// collection is the objects of one resource, in one namespace or in all.
type collection struct {
	resource
	namespace string
	withSpec  bool // otherwise only metadata is transferred
}

// request starts a GET. The API server converts the answer to the meta.k8s.io kind partial.
func (a *api) request(c collection, partial string) *rest.Request {
	accept := "application/json"
	if !c.withSpec {
		accept = "application/json;as=" + partial + ";g=meta.k8s.io;v=v1,application/json"
	}
	return a.rest.Get().AbsPath(apiPath(c.GroupVersion())).
		NamespaceIfScoped(c.namespace, c.namespace != "").Resource(c.plural).SetHeader("Accept", accept)
}

func (a *api) get(ctx context.Context, c collection, name string) (*wireObject, error) {
	body, err := a.request(c, "PartialObjectMetadata").Name(name).MaxRetries(0).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return decodeObject(json.NewDecoder(body).Decode)
}

// list visits the objects that match the field selector, and returns the version to watch from.
func (a *api) list(ctx context.Context, c collection, selector string, visit func(*wireObject)) (string, error) {
	var page metav1.ListMeta
	for {
		request := a.request(c, "PartialObjectMetadataList").Param("limit", strconv.Itoa(pageSize))
		if selector != "" {
			request.Param("fieldSelector", selector)
		}
		if page.Continue != "" {
			request.Param("continue", page.Continue)
		}
		var err error
		if page, err = readPage(ctx, request, visit); err != nil || page.Continue == "" {
			return page.ResourceVersion, err
		}
	}
}

func readPage(ctx context.Context, request *rest.Request, visit func(*wireObject)) (page metav1.ListMeta, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := request.Stream(ctx)
	if err != nil {
		return page, err
	}
	defer func() { _ = body.Close() }()

	d := json.NewDecoder(body)
	if _, err := d.Token(); err != nil {
		return page, err
	}
	for d.More() {
		field, err := d.Token()
		switch {
		case err != nil:
		case field == "metadata":
			err = d.Decode(&page)
		case field == "items":
			err = readItems(d, visit)
		default:
			err = d.Decode(new(json.RawMessage))
		}
		if err != nil {
			return page, err
		}
	}
	_, err = d.Token() // the closing brace, which a truncated page lacks
	return page, err
}

func readItems(d *json.Decoder, visit func(*wireObject)) error {
	if open, err := d.Token(); err != nil || open == nil {
		return err
	}
	for d.More() {
		w, err := decodeObject(d.Decode)
		if err != nil {
			return err
		}
		visit(w)
	}
	_, err := d.Token()
	return err
}

// decodeObject takes an object whose spec has the wrong shape for one without entries, so that
// it cannot keep the rest of its kind from being read.
func decodeObject(decode func(any) error) (*wireObject, error) {
	var text json.RawMessage
	if err := decode(&text); err != nil {
		return nil, err
	}
	w := &wireObject{content: contentOf(text)}
	err := json.Unmarshal(text, w)
	if _, misshapen := errors.AsType[*json.UnmarshalTypeError](err); misshapen && w.Metadata.Name != "" {
		w.Spec.Endpoints, err = nil, nil
	}
	return w, err
}

// watch opens a watch, and returns a decoder of its events.
func (a *api) watch(
	ctx context.Context, c collection, opts metav1.ListOptions, keep func(*wireObject) *revision,
) (watch.Decoder, error) {
	// The deadline ends a watch that the server should have ended, and did not.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(*opts.TimeoutSeconds)*time.Second+requestTimeout)
	body, err := a.request(c, "PartialObjectMetadata").
		Param("watch", "true").
		Param("allowWatchBookmarks", "true").
		Param("resourceVersion", opts.ResourceVersion).
		Param("timeoutSeconds", strconv.FormatInt(*opts.TimeoutSeconds, 10)).
		Stream(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	return &watchDecoder{body: body, cancel: cancel, events: json.NewDecoder(body), keep: keep}, nil
}

type watchDecoder struct {
	body   io.Closer
	cancel context.CancelFunc
	events *json.Decoder
	keep   func(*wireObject) *revision
}

func (d *watchDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := d.events.Decode(&event); err != nil {
		return "", nil, err
	}
	if event.Type == watch.Error {
		status := new(metav1.Status)
		return event.Type, status, json.Unmarshal(event.Object, status)
	}
	w, err := decodeObject(func(into any) error { return json.Unmarshal(event.Object, into) })
	if err != nil {
		return "", nil, fmt.Errorf("decoding a watch event: %w", err)
	}
	return event.Type, d.keep(w), nil
}

func (d *watchDecoder) Close() {
	d.cancel()
	_ = d.body.Close()
}
