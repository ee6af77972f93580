package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
)

const (
	statusKey = "status"
	podLabel  = "pod"
	// The labels have no app.kubernetes.io/instance, by which Argo CD would prune the ConfigMap.
	componentLabel, statusComponent = "app.kubernetes.io/component", "route53-status"
)

// Status is what a sidecar says of itself: a summary for kubectl get -L, and a text.
type Status struct {
	Labels map[string]string
	Text   string
}

// StatusMap is the ConfigMap in which one pod publishes its status. It leaves alone what others put there.
type StatusMap struct {
	configMap *configMap
	pod       string
}

// NewStatusMap does not touch the network. It uses the kubeconfig file, else the pod's service
// account; with neither, the error is [ErrNoCluster].
func NewStatusMap(kubeconfig, namespace, name, pod string) (*StatusMap, error) {
	config, err := loadConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	client, err := configMapClient(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the Kubernetes credentials; check --kubeconfig or the service account: %w",
			err)
	}
	pod = strings.TrimRight(pod[:min(len(pod), validation.LabelValueMaxLength)], "-_.")
	if len(validation.IsValidLabelValue(pod)) > 0 {
		pod = "unknown"
	}
	return &StatusMap{
		&configMap{Location: journal.Location{Namespace: namespace, Name: name}, client: client}, pod,
	}, nil
}

func (m *StatusMap) labels(s Status) map[string]string {
	labels := map[string]string{componentLabel: statusComponent, podLabel: m.pod}
	maps.Copy(labels, s.Labels)
	return labels
}

// Publish creates the ConfigMap, or replaces the status in it.
func (m *StatusMap) Publish(ctx context.Context, s Status) error {
	return m.explain(m.apply(ctx, s, ""))
}

// Shows reports whether the ConfigMap has this status, from this pod.
func (m *StatusMap) Shows(ctx context.Context, s Status) (bool, error) {
	stored, err := m.configMap.send(ctx, m.configMap.client.Get())
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, m.explain(err)
	}
	for key, value := range m.labels(s) {
		if stored.Labels[key] != value {
			return false, nil
		}
	}
	return stored.Data[statusKey] == s.Text, nil
}

// PublishLast is Publish for a pod that is ending. It does nothing once another pod has published:
// the successor of an evicted pod starts without waiting for it.
func (m *StatusMap) PublishLast(ctx context.Context, s Status) error {
	stored, err := m.configMap.send(ctx, m.configMap.client.Get())
	if err == nil && stored.Labels[podLabel] == m.pod {
		err = m.apply(ctx, s, stored.ResourceVersion)
	}
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return m.explain(err)
}

// apply uses server-side apply: RBAC can limit that to one name, and a POST it cannot.
func (m *StatusMap) apply(ctx context.Context, s Status, ifVersion string) error {
	c := m.configMap
	body, err := json.Marshal(corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: c.Name, Labels: m.labels(s), ResourceVersion: ifVersion},
		Data:       map[string]string{statusKey: s.Text},
	})
	if err != nil {
		return err
	}
	_, err = c.send(ctx, c.client.Patch(types.ApplyPatchType).Param("fieldManager", component+"-status").Param("force",
		"true").Body(body))
	return err
}

func (m *StatusMap) explain(err error) error {
	c := m.configMap
	status, _ := errors.AsType[*apierrors.StatusError](err)
	var text string
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		text = fmt.Sprintf("%s; in namespace %s it takes the RBAC rule {apiGroups: [\"\"], resources: [configmaps], "+
			"resourceNames: [%s], verbs: [get, create, patch]}",
			status.Status().Message, c.Namespace, c.Name)
	case apierrors.IsNotFound(err):
		text = fmt.Sprintf("%s; create the namespace %s, or choose another --publish-status",
			status.Status().Message, c.Namespace)
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		text = status.Status().Message + "; give the status a ConfigMap of its own, which no admission policy refuses"
	default:
		text = describeFailure(err)
	}
	return fmt.Errorf("cannot publish the status in %s: %s", c, text)
}
