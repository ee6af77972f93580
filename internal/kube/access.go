package kube

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Access is how a command reaches a cluster: through the file, else the pod's service account,
// else $KUBECONFIG, else ~/.kube/config. With a context, it is never the service account.
type Access struct{ Kubeconfig, Context string }

func (a Access) config() (*rest.Config, error) {
	noCluster := ErrNoCluster
	if a.Context == "" {
		var config *rest.Config
		if config, noCluster = loadConfig(a.Kubeconfig); !errors.Is(noCluster, ErrNoCluster) {
			return config, noCluster
		}
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = a.Kubeconfig
	rules.MigrationRules = nil // they would copy files
	if home, err := os.UserHomeDir(); err == nil && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" {
		rules.Precedence = []string{home + "/.kube/config"}
	}
	file, err := rules.Load()
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read --kubeconfig, $KUBECONFIG or ~/.kube/config: %w", err)
	case a.Context != "" && file.Contexts[a.Context] == nil:
		return nil, fmt.Errorf("the kubeconfig has no context %q; it has: %s", a.Context,
			strings.Join(slices.Sorted(maps.Keys(file.Contexts)), ", "))
	case len(file.Clusters) == 0:
		return nil, noCluster
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, a.Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig needs a current context; run kubectl config use-context: %w", err)
	}
	return config, nil
}
