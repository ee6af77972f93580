package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
)

const (
	journalKey = "journal"
	// etcd keeps every version of the ConfigMap for the 5 to 10 minutes until it is compacted. At this
	// pace, in bytes a second, those take 184 MiB at most, of a default quota of 2 GiB.
	journalPace  = 12 << 20 / 60
	journalBurst = 64 << 20
	// conflictPause bounds the random pause that keeps two writers out of step.
	conflictPause = 50 * time.Millisecond
)

// Journal returns the place that --journal names, or nil if that is empty. It calls nobody.
func (a Access) Journal(location string) (journal.Storage, error) {
	if location == "" {
		return nil, nil
	}
	loc, err := journal.ParseLocation(location)
	switch {
	case err != nil:
		return nil, err
	case loc.File != "":
		return journal.File(loc.File), nil
	}
	config, err := a.config()
	if err != nil {
		return nil, fmt.Errorf("cannot reach the journal %s: %w", loc, err)
	}
	client, err := configMapClient(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the Kubernetes credentials; check --kubeconfig or the service account: %w",
			err)
	}
	return &configMap{Location: loc, client: client, pace: rate.NewLimiter(journalPace, journalBurst)}, nil
}

func configMapClient(config *rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType = runtime.ContentTypeProtobuf // JSON would add a third, for base64
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.UserAgent = component
	config.QPS = -1
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	return rest.RESTClientForConfigAndClient(config, &http.Client{Transport: impatient{transport, requestTimeout}})
}

// configMap keeps a journal under one key, and leaves the rest of the ConfigMap as it is.
type configMap struct {
	journal.Location
	client *rest.RESTClient
	pace   *rate.Limiter
	size   atomic.Int64                     // of the last update
	last   atomic.Pointer[corev1.ConfigMap] // as this process wrote it, which saves the next update a read
}

func (c *configMap) Capacity() int { return journal.ConfigMapCapacity }

func (c *configMap) Turn(updates int) time.Duration {
	lacking := float64(int64(updates)*c.size.Load()) - c.pace.Tokens()
	return time.Duration(max(lacking, 0) / journalPace * float64(time.Second))
}

func (c *configMap) Load(ctx context.Context) ([]byte, error) {
	stored, err := c.send(ctx, c.client.Get())
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w at %s; check the kubeconfig's context, and give the --journal that the sidecar has",
			journal.ErrNotExist, c)
	}
	if err != nil {
		return nil, c.explain("read", err)
	}
	return stored.BinaryData[journalKey], nil
}

func (c *configMap) Update(ctx context.Context, edit func([]byte) ([]byte, error)) error {
	return c.update(ctx, edit, false)
}

// Check makes a dry run of an update, which passes authorization and admission and stores nothing.
func (c *configMap) Check(ctx context.Context) error {
	return c.update(ctx, func(old []byte) ([]byte, error) { return old, nil }, true)
}

var errImmutable = errors.New("the ConfigMap is immutable")

func (c *configMap) update(ctx context.Context, edit func([]byte) ([]byte, error), dryRun bool) error {
	for stored := c.last.Swap(nil); ; stored = nil {
		var err error
		remembered := stored != nil
		if !remembered {
			if stored, err = c.getOrCreate(ctx); err != nil {
				return c.explain("write", err)
			}
		}
		if stored.Immutable != nil && *stored.Immutable {
			return c.explain("write", errImmutable)
		}
		data, err := edit(stored.BinaryData[journalKey])
		if err != nil {
			return err
		}
		if stored.BinaryData == nil {
			stored.BinaryData = map[string][]byte{}
		}
		stored.BinaryData[journalKey] = data
		request := c.client.Put().Param("fieldManager", component).Body(stored)
		if dryRun {
			request.Param("dryRun", "All")
		}
		switch stored, err = c.send(ctx, request); {
		case err == nil:
			if !dryRun {
				c.last.Store(stored)
				c.size.Store(int64(len(data)))
				c.pace.ReserveN(time.Now(), len(data))
			}
			return nil
		case apierrors.IsConflict(err):
			time.Sleep(rand.N(conflictPause))
		case !remembered || !apierrors.IsNotFound(err):
			return c.explain("write", err)
		}
	}
}

// getOrCreate creates by server-side apply: RBAC can limit that to one name, and a POST it cannot.
// The patch names no data, so it changes nothing in a ConfigMap that another writer has just made.
func (c *configMap) getOrCreate(ctx context.Context) (*corev1.ConfigMap, error) {
	stored, err := c.send(ctx, c.client.Get())
	if !apierrors.IsNotFound(err) {
		return stored, err
	}
	empty := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q}}`, c.Name)
	return c.send(ctx, c.client.Patch(types.ApplyPatchType).Param("fieldManager", component).Body(empty))
}

// send repeats no request: after an update with an unknown outcome, only the journal knows how to.
func (c *configMap) send(ctx context.Context, request *rest.Request) (*corev1.ConfigMap, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer := new(corev1.ConfigMap)
	return answer, request.Namespace(c.Namespace).Resource("configmaps").Name(c.Name).MaxRetries(0).Do(ctx).Into(answer)
}

// explain translates a failed request.
func (c *configMap) explain(verb string, err error) error {
	status, _ := errors.AsType[*apierrors.StatusError](err)
	var text string
	switch {
	case errors.Is(err, errImmutable):
		text = err.Error() + "; delete it, or choose another --journal"
	case apierrors.IsForbidden(err):
		verbs := map[string]string{"read": "get", "write": "get, create, patch, update"}[verb]
		text = fmt.Sprintf("%s; in namespace %s it takes the RBAC rule {apiGroups: [\"\"], resources: [configmaps], "+
			"resourceNames: [%s], verbs: [%s]}",
			status.Status().Message, c.Namespace, c.Name, verbs)
	case apierrors.IsNotFound(err):
		text = fmt.Sprintf("%s; create the namespace %s, or choose another --journal",
			status.Status().Message, c.Namespace)
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		text = status.Status().Message + "; give the journal a ConfigMap of its own, which no admission policy refuses"
	default:
		text = describeFailure(err)
	}
	return fmt.Errorf("cannot %s the journal %s: %s", verb, c, text)
}

// describeFailure words a failure that is the same whatever was asked for.
func describeFailure(err error) string {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case apierrors.IsUnauthorized(err):
		return "the API server rejects the credentials; check the service account or the kubeconfig"
	case answered:
		return fmt.Sprintf("the API server answers with status %d; check its health", status.Status().Code)
	case untrusted:
		return "the API server's certificate is not trusted; check the CA of the service account or the kubeconfig"
	}
	return fmt.Sprintf("the API server cannot be reached (%v); check the network path to it and the kubeconfig",
		innermost(err))
}

// innermost drops the addresses and ports around a cause, which differ from one failure to the next.
func innermost(err error) error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	return err
}
