package kube

import (
	"crypto/tls"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// workaround ends every error of Settings: these forms reach the sidecar without any read.
const workaround = "or use webhook-aws-* annotations (webhook/aws-* in a DNSEndpoint)"

var (
	errClosed  = errors.New("the Kubernetes client is closed: the sidecar is stopping")
	errNoLabel = errors.New("the endpoint's source does not say which object it came from, " +
		"so its aws-* settings cannot be recovered: use webhook-aws-* annotations")
)

// kindError says why a kind cannot be read. Its text has no address, port or time in it, so it is
// the same from one failure to the next; the log has the underlying error.
type kindError struct {
	text      string
	forbidden bool
	notServed bool
}

func (e *kindError) Error() string { return e.text }

// errorf builds the error for the source's objects in a namespace, or in all.
func (s *source) errorf(namespace, format string, args ...any) *kindError {
	where := ""
	if namespace != "" {
		where = " in namespace " + namespace
	}
	return &kindError{text: fmt.Sprintf("cannot read %s objects%s: %s, %s",
		s.gvk.GroupKind(), where, fmt.Sprintf(format, args...), workaround)}
}

// explain translates a failed request. res is zero when discovery itself failed.
func (s *source) explain(namespace string, res resource, err error) *kindError {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	var e *kindError
	switch {
	case errors.Is(err, errNotServed) || apierrors.IsNotFound(err):
		fix := "check that the sidecar and the controller use the same cluster"
		if s.from == specEndpoints {
			fix = "check --crd-source-apiversion and --crd-source-kind"
		}
		e = s.errorf(namespace, "the API server does not serve that kind; %s", fix)
		e.notServed = true
	case apierrors.IsForbidden(err) && res.plural != "":
		e = s.errorf(namespace, "forbidden; grant the sidecar the RBAC rule "+
			"{apiGroups: [%q], resources: [%q], verbs: [get, list, watch]}", res.Group, res.plural)
		e.forbidden = true
	case apierrors.IsForbidden(err):
		e = s.errorf(namespace, "API discovery is forbidden; bind the sidecar to the ClusterRole system:discovery")
	case apierrors.IsUnauthorized(err):
		e = s.errorf(namespace, "the API server rejects the credentials; check the service account or --kubeconfig")
	case answered:
		e = s.errorf(namespace, "the API server answers with status %d; check its health", status.Status().Code)
	case untrusted:
		e = s.errorf(namespace, "the API server's certificate is not trusted; "+
			"check the CA of the service account or --kubeconfig")
	default:
		e = s.errorf(namespace, "the API server cannot be reached; check the network path to it and --kubeconfig")
	}
	return e
}
