package kubetest

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Deployment returns the one Deployment in a namespace.
func (c *Cluster) Deployment(t testing.TB, namespace string) appsv1.Deployment {
	t.Helper()
	var deployments appsv1.DeploymentList
	require.NoError(t, c.Client.List(t.Context(), &deployments, client.InNamespace(namespace)))
	require.Len(t, deployments.Items, 1)
	return deployments.Items[0]
}

var reference = regexp.MustCompile(`\$\$|\$\(\w+\)`)

// Resolve returns the arguments and variables that a kubelet would start a container with,
// so that a test can run it as a local process.
func (c *Cluster) Resolve(t testing.TB, namespace string, container corev1.Container) (args, env []string) {
	t.Helper()
	known := map[string]string{"$$": "$"}
	expand := func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(match string) string {
			if value, ok := known[match]; ok {
				return value
			}
			return match
		})
	}
	for _, v := range container.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			v.Value = expand(v.Value)
		case from.FieldRef != nil:
			require.Equal(t, "metadata.namespace", from.FieldRef.FieldPath)
			v.Value = namespace
		case from.SecretKeyRef != nil:
			var secret corev1.Secret
			require.NoError(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: from.SecretKeyRef.Name}, &secret))
			require.Contains(t, secret.Data, from.SecretKeyRef.Key)
			v.Value = string(secret.Data[from.SecretKeyRef.Key])
		default:
			require.NotNil(t, from.ResourceFieldRef, "%s has a source that Resolve does not know", v.Name)
			require.Equal(t, "limits.memory", from.ResourceFieldRef.Resource)
			v.Value = strconv.FormatInt(container.Resources.Limits.Memory().Value()/from.ResourceFieldRef.Divisor.Value(), 10)
		}
		known["$("+v.Name+")"] = v.Value
		env = append(env, v.Name+"="+v.Value)
	}
	for _, arg := range container.Args {
		args = append(args, expand(arg))
	}
	return args, env
}
