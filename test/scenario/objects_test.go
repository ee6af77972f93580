package scenario_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// objects stands in for Kubernetes. A resource that it lacks cannot be read.
type objects struct {
	settings map[string]map[string]string
	mu       sync.Mutex
	events   []string
}

func (o *objects) Settings(_ context.Context, ref kube.Ref) (map[string]string, error) {
	if settings, ok := o.settings[ref.Resource]; ok {
		return settings, nil
	}
	return nil, errors.New("forbidden")
}

func (*objects) EventsErr() error { return nil }

func (*objects) ClusterUID(context.Context) (string, error) { return "", nil }

func (*objects) Examine(context.Context, kube.Question) kube.Finding { return kube.CannotTell }

func (o *objects) Event(resource, _, reason, _ string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.events = append(o.events, resource+" "+reason)
}

func TestStrippedSettingsAreRecovered(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddHealthCheck("hc")
		cluster := &objects{settings: map[string]map[string]string{"ingress/a/a": {"aws/weight": "5", "aws/health-check-id": "hc"}}}
		b := w.sidecarWith(cluster, "b")
		b.settle(ep("app", "A", ip1, "id=b", "resource=ingress/a/a"))
		w.holds("app A 192.0.2.1 id=b weight=5", "a-app claim(b) id=b weight=5")

		cluster.settings["ingress/a/a"] = map[string]string{"aws/weight": "5"}
		b.settle(ep("app", "A", ip1, "id=b", "resource=ingress/a/a", "webhook/aws-region=eu-west-1"))
		stored, _ := w.Get(w.zone, full("app"), "A", "b")
		require.EqualValues(t, "eu-west-1", stored.Region, "webhook-aws-* wins")
		require.Nil(t, stored.HealthCheckId, "an annotation that was removed is removed")
	})
}

func TestWhenAnObjectCannotBeRead(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		w.AddHealthCheck("hc")
		cluster := &objects{settings: map[string]map[string]string{
			"ingress/a/a": {"aws/weight": "5", "aws/health-check-id": "hc", "aws/evaluate-target-health": "false", "aws/hosted-zone-id": private},
		}}
		routed := func(name, target string) *endpoint.Endpoint {
			return ep(name, "CNAME", target, "alias=A", "id=b", "resource=ingress/a/a")
		}
		b := w.sidecarWith(cluster, "b")
		b.settle(routed("app", elb))
		clear(cluster.settings)
		b.restart()
		b.settle(routed("app", elb2))
		stored, _ := w.Get(private, full("app"), "A", "b")
		require.Equal(t, elb2+".", *stored.AliasTarget.DNSName)
		require.Equal(t, []any{int64(5), "hc", false}, []any{*stored.Weight, aws.ToString(stored.HealthCheckId), stored.AliasTarget.EvaluateTargetHealth})
		w.holds()

		for range 2 {
			b.refused("invalid", "webhook-aws-weight", routed("app", elb2), routed("new", elb))
		}
		w.holds()
		b.reports("ignored", "the stored one stays (forbidden)")
		require.Equal(t, []string{"ingress/a/a Route53Ignored", "ingress/a/a Route53Invalid"}, cluster.events)
	})
}
