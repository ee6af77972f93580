package kube

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// ErrPodForbidden is wrapped by [Pod.Read] where RBAC forbids the read.
var ErrPodForbidden = errors.New(`forbidden; grant the RBAC rule {apiGroups: [""], resources: [pods], verbs: [get]}`)

// Pod is a pod that can be read.
type Pod struct {
	types.NamespacedName
	client *rest.RESTClient
}

// NamedPod does not touch the network. It uses the kubeconfig file, else the pod's service account.
func NamedPod(kubeconfig string, name types.NamespacedName) (*Pod, error) {
	config, err := loadConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	return newPod(config, name)
}

// OwnPod returns the pod that this process runs in, or nil if its credentials belong to none.
// The service account comes first, since a kubeconfig may lead to another cluster.
func OwnPod(kubeconfig string) (*Pod, error) {
	config, err := loadConfig("")
	if errors.Is(err, ErrNoCluster) {
		config, _ = loadConfig(kubeconfig) // whatever needs the file reports its fault
	} else if err != nil {
		return nil, err
	}
	if config == nil {
		return nil, nil
	}
	name := holderOf(config)
	if name.Name == "" {
		return nil, nil
	}
	return newPod(config, name)
}

// holderOf returns the pod that the credentials were given to. The kubelet's token names it.
// The hostname does not on the host's network, so it serves only for a token that was mounted from a Secret.
func holderOf(config *rest.Config) types.NamespacedName {
	var claims struct {
		Bound struct {
			Namespace string
			Pod       struct{ Name string }
		} `json:"kubernetes.io"`
	}
	if parts := strings.Split(config.BearerToken, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // a token of another kind names no pod
	}
	if claims.Bound.Pod.Name != "" || config.BearerTokenFile == "" {
		return types.NamespacedName{Namespace: claims.Bound.Namespace, Name: claims.Bound.Pod.Name}
	}
	namespace, namespaceErr := os.ReadFile(filepath.Join(filepath.Dir(config.BearerTokenFile), "namespace"))
	host, hostErr := os.Hostname()
	if namespaceErr != nil || hostErr != nil {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: strings.TrimSpace(string(namespace)), Name: host}
}

func newPod(config *rest.Config, name types.NamespacedName) (*Pod, error) {
	client, err := configMapClient(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the Kubernetes credentials; check --kubeconfig or the service account: %w",
			err)
	}
	return &Pod{name, client}, nil
}

// Read makes one request.
func (p *Pod) Read(ctx context.Context) (*corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pod := &corev1.Pod{}
	err := p.client.Get().Namespace(p.Namespace).Resource("pods").Name(p.Name).MaxRetries(0).Do(ctx).Into(pod)
	if apierrors.IsForbidden(err) {
		err = ErrPodForbidden
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the pod %s: %w", p.NamespacedName, err)
	}
	return pod, nil
}
