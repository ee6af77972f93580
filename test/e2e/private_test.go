//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const innerIP = "10.0.0.1"

func TestARecordThatInTreeLeftPrivateStaysSo(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		private := w.AddZone("example.com", sim.Private())
		in := w.prepare(0, s)
		in.ingress(ingress{name: "db", address: innerIP})
		before := in.inTree("--aws-zone-type=private")
		w.comesToAnswer(private, "db A "+innerIP)
		before.Kill()

		in.upgrade()
		in.reports("notice", "exists only in a private zone")
		in.ingress(ingress{name: "db", address: ip2})
		w.comesToAnswer(private, "db A "+ip2)
		in.restartSidecar()
		in.sync(3)
		require.Empty(t, w.contents())

		in.ingress(ingress{name: "db", address: ip2, annotations: []string{"aws-hosted-zone-id: " + private}})
		in.hasNoProblem()
	})
}

func TestANewIngressWaitsWhileOurTokenIsRejected(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		private := w.AddZone("example.com", sim.Private())
		in := w.install(s)
		in.sync(1)
		in.sidecarKube.fail(http.StatusUnauthorized)
		in.ingress(ingress{name: "db", address: innerIP, annotations: []string{"aws-hosted-zone-id: " + private}})
		in.reports("waits until its object can be read", "rejects the credentials")
		require.Empty(t, w.Batches())

		in.sidecarKube.fail(0)
		w.comesToAnswer(private, "db A "+innerIP)
		require.Empty(t, w.contents())

		// Now the Ingresses are cached, and the token expires under the watch.
		in.sidecarKube.fail(http.StatusUnauthorized)
		in.ingress(ingress{name: "cache", address: innerIP, annotations: []string{"aws-hosted-zone-id: " + private}})
		in.reports("cache.example.com", "the watch is broken")
		require.Empty(t, w.contents())
	})
}

func TestObjectsThatShareAHostAndNameDifferentZonesAreRefused(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		private := "aws-hosted-zone-id: " + w.AddZone("example.com", sim.Private())
		in := w.prepare(0, s)
		in.service("a-outer", "app", ip1, "aws-hosted-zone-id: "+w.zone)
		inner := in.service("b-inner", "app", innerIP, private)
		in.ingress(ingress{name: "c-outer", host: "www"})
		in.ingress(ingress{name: "d-inner", host: "www", address: innerIP, annotations: []string{private}})
		in.upgrade()
		in.reports("a-outer names", "b-inner names", "and 1 more")
		require.Regexp(t, "c-outer names none.*d-inner names", in.exec(1, "status", "--all"))
		in.sync(3)
		require.Empty(t, w.Batches())

		in.delete(inner)
		w.comesToAnswer(w.zone, "app A "+ip1)
		in.service("b-inner", "app", innerIP, private)
		in.reports("b-inner names")
		in.sync(3)
		require.Equal(t, []string{"app A " + ip1}, w.answers(w.zone))
	})
}

func TestASwitchLeavesWhatInTreeReadDifferently(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		capitals := strings.ToUpper(elb)
		in := w.prepare(0, s)
		in.ingress(ingress{name: "caps", annotations: []string{"target: " + capitals, `alias: "false"`}})
		in.ingress(ingress{name: "health", address: elb, annotations: []string{`aws-evaluate-target-health: "True"`}})
		before := in.inTree()
		w.comesToAnswer(w.zone, "caps CNAME "+capitals, "health A alias "+elb, "health AAAA alias "+elb)
		before.Kill()
		records := func() (sets []string) {
			for _, set := range w.Sets(w.zone) {
				if set.Type != "TXT" {
					sets = append(sets, sim.Format(set))
				}
			}
			return sets
		}
		left := records()

		in.upgrade()
		in.reports("notice", `"True", which the in-tree provider read as false`)
		in.sync(3)
		require.Equal(t, left, records())
	})
}
