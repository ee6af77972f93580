package kube

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// A Service's records come and go with its pods or nodes if it is headless or a NodePort. That is no accident.

// addressSource says where the controller takes an object's addresses from.
type addressSource uint8

const (
	itsOwn addressSource = iota
	podsOfHeadless
	nodesOfPods
	allNodes
)

func addressSourceOf(w *wireObject) addressSource {
	hasTargets := slices.ContainsFunc(slices.Collect(maps.Keys(w.Metadata.Annotations)), func(key string) bool {
		return strings.HasSuffix(key, "/target")
	})
	switch {
	case hasTargets:
	case slices.Contains(w.Spec.ClusterIPs, "None"):
		return podsOfHeadless
	case w.Spec.Type == "NodePort" && w.Spec.ExternalTrafficPolicy == "Local":
		return nodesOfPods
	case w.Spec.Type == "NodePort":
		return allNodes
	}
	return itsOwn
}

func parentOf(host string) string {
	_, parent, _ := strings.Cut(host, ".")
	return parent
}

// examineService counts the name of a ready pod, below the host of a headless Service, as spelled out.
func (s *source) examineService(ctx context.Context, key objectKey, o object, q Question) Finding {
	backends, err := s.fetcher.backends(ctx, key, o.addresses, q.Sync)
	label, parent, _ := strings.Cut(q.Host, ".")
	isOfPod := o.addresses == podsOfHeadless && o.names(parent)
	switch {
	case apierrors.IsForbidden(err):
		return CannotTell
	case err != nil:
		return Unanswered
	case len(backends) == 0:
		return NoAddress
	case o.names(q.Host) || isOfPod && slices.Contains(backends, label):
		return NamesHost
	case isOfPod:
		return NoAddress // that pod has gone
	}
	return LacksHost
}

// listBackends returns the host name, which may be "", of each ready pod of a Service. For all nodes, one stands.
func (a *api) listBackends(ctx context.Context, service objectKey, from addressSource) (backends []string, err error) {
	if from == allNodes {
		var nodes metav1.PartialObjectMetadataList
		body, err := a.rest.Get().AbsPath("/api/v1/nodes").Param("limit", "1").MaxRetries(0).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(body, &nodes)
		}
		return make([]string, len(nodes.Items)), err
	}
	var list discoveryv1.EndpointSliceList
	body, err := a.rest.Get().AbsPath(apiPath(discoveryv1.SchemeGroupVersion)).Namespace(service.namespace).Resource("endpointslices").
		Param("labelSelector", discoveryv1.LabelServiceName+"="+service.name).MaxRetries(0).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	for _, slice := range list.Items {
		for _, e := range slice.Endpoints {
			if e.Conditions.Ready == nil || *e.Conditions.Ready {
				backends = append(backends, ptr.Deref(e.Hostname, ""))
			}
		}
	}
	return backends, err
}
