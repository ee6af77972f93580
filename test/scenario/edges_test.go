package scenario_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestAPolicyThatDeniesOnlyDeleteIsExplained(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.Restrict("b", sim.Policy{Actions: []string{"CREATE", "UPSERT"}})
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1))
		b.refused("rejected", "must allow that action too: every update deletes the old claim and record", ep("app", "A", ip2))
		w.holds("app A "+ip1, "a-app claim(b)")
	})
}

// The limit is the size of the list itself, so nothing larger could be listed.
func TestWhatCanBeListedCanBeChangedInOneApply(t *testing.T) {
	for name, c := range map[string]struct {
		recordType, from, to string
		flags                []string
	}{
		"aliases":          {"CNAME", elb, elb2, nil},
		"encrypted claims": {"A", ip1, ip2, []string{"--txt-encrypt-enabled", "--txt-encrypt-aes-key=" + strings.Repeat("k", 32)}},
	} {
		t.Run(name, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				pointAt := func(target string) (out []*endpoint.Endpoint) {
					for i := range 100 {
						out = append(out, ep(fmt.Sprint("n", i), c.recordType, target))
					}
					return out
				}
				b := w.sidecar("b", c.flags...)
				b.settle(pointAt(c.from)...)
				list, err := b.Provider.Records(t.Context())
				require.NoError(t, err)

				b.restart(fmt.Sprint("--max-body-size=", len(list)))
				b.settle(pointAt(c.to)...)
				require.NotContains(t, strings.Join(w.contents(w.zone), " "), c.from)
			})
		})
	}
}

// deafObjects ignores its context.
type deafObjects chan struct{}

func (o deafObjects) Settings(context.Context, kube.Ref) (map[string]string, error) {
	<-o
	return nil, nil
}

func (deafObjects) EventsErr() error { return nil }

func (deafObjects) ClusterUID(context.Context) (string, error) { return "", nil }

func (deafObjects) Examine(context.Context, kube.Question) kube.Finding { return kube.CannotTell }

func (deafObjects) Event(_, _, _, _ string) {}

func TestACallThatNeverReturnsIsAnsweredInTime(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		objects, app := make(deafObjects), ep("app", "A", ip1, "id=blue", "resource=ingress/shop/app")
		b, began := w.sidecarWith(objects, "b", "--request-deadline=3s"), time.Now()
		_, err := b.hook.AdjustEndpoints([]*endpoint.Endpoint{app})
		requireStatus(t, http.StatusServiceUnavailable, err)
		require.Less(t, time.Since(began), 3*time.Second)

		close(objects)
		b.settle(ep("other", "A", ip1))
		w.holds("other A "+ip1, "a-other claim(b)")
	})
}
