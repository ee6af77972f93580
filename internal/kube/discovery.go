package kube

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var errNotServed = errors.New("the API server does not serve the kind")

// resource is a kind as the API server serves it.
type resource struct {
	schema.GroupVersionKind
	plural     string
	namespaced bool
}

func apiPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

// discover reads one discovery document. client-go's discovery client takes no context, so Close
// could not stop it.
func (a *api) discover(ctx context.Context, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := a.rest.Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return errNotServed
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// resolve finds a kind, in any case, in its group. Without a version it takes the most preferred
// that has the kind: a group's versions need not all have the same kinds.
func (a *api) resolve(ctx context.Context, gvk schema.GroupVersionKind) (resource, error) {
	var group metav1.APIGroup
	switch {
	case gvk.Version != "":
		group.Versions = []metav1.GroupVersionForDiscovery{{Version: gvk.Version}}
	case gvk.Group == "":
		group.Versions = []metav1.GroupVersionForDiscovery{{Version: "v1"}}
	default:
		if err := a.discover(ctx, "/apis/"+gvk.Group, &group); err != nil {
			return resource{}, err
		}
	}
	for _, version := range group.Versions {
		gv := schema.GroupVersion{Group: gvk.Group, Version: version.Version}
		var list metav1.APIResourceList
		if err := a.discover(ctx, apiPath(gv), &list); err != nil && !errors.Is(err, errNotServed) {
			return resource{}, err
		}
		for _, r := range list.APIResources {
			if strings.EqualFold(r.Kind, gvk.Kind) && !strings.Contains(r.Name, "/") {
				return resource{gv.WithKind(r.Kind), r.Name, r.Namespaced}, nil
			}
		}
	}
	return resource{}, errNotServed
}

// inEveryGroup returns the kind as it would be named in each group that is served.
func (a *api) inEveryGroup(ctx context.Context, kind string) ([]schema.GroupVersionKind, error) {
	var list metav1.APIGroupList
	if err := a.discover(ctx, "/apis", &list); err != nil {
		return nil, err
	}
	out := []schema.GroupVersionKind{{Kind: kind}}
	for _, group := range list.Groups {
		out = append(out, schema.GroupVersionKind{Group: group.Name, Kind: kind})
	}
	return out, nil
}
