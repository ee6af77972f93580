package kube

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ClusterUID returns a text that tells the cluster from every other, and lasts as long as it does: the UID of
// the Service default/kubernetes. Where RBAC hides that, it is the cluster's CA, or "" if none is given.
// After an error it is unknown, and the caller should ask again.
func (c *Client) ClusterUID(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(withKlog(ctx, c.log), requestTimeout)
	defer cancel()
	services := resource{schema.GroupVersionKind{Version: "v1", Kind: "Service"}, "services", true}
	w, err := c.api.get(ctx, collection{resource: services, namespace: "default"}, "kubernetes")
	switch {
	case err == nil:
		return w.Metadata.UID, nil
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		return c.authority, nil
	}
	return "", errors.New("cannot identify the cluster: " + describeFailure(err))
}
