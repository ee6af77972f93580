package kubetest

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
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

// CreatePod creates a pod of the one Deployment in a namespace. The kubeconfig holds a token that is bound to it, as the kubelet's is.
func (c *Cluster) CreatePod(t testing.TB, namespace string) (pod *corev1.Pod, kubeconfig string) {
	t.Helper()
	deployment := c.Deployment(t, namespace)
	pod = &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.GenerateName = namespace, deployment.Name+"-"
	require.NoError(t, c.Client.Create(t.Context(), pod))

	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod.Spec.ServiceAccountName}}
	token := &authenticationv1.TokenRequest{}
	token.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	require.NoError(t, c.Client.SubResource("token").Create(t.Context(), account, token))
	return pod, c.writeKubeconfig(t, &clientcmdapi.AuthInfo{Token: token.Status.Token})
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
