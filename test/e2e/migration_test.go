//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

var encryption = []string{"--txt-encrypt-enabled", "--txt-encrypt-aes-key=0123456789abcdef0123456789abcdef"}

func aliasWith(claimTypes ...string) []string {
	sets := []string{"app A alias " + elb, "app AAAA alias " + elb}
	for _, claimType := range append(claimTypes, "aaaa") {
		sets = append(sets, claimType+"-app claim(blue)")
	}
	return sets
}

func TestAnAliasGetsTheClaimThatItsControllerLooksFor(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		from := newSource(t, ep("app", "CNAME", elb))
		sidecar := w.sidecar("blue")
		c := r.withSidecar(t, sidecar, "blue", from)
		w.reaches(aliasWith(r.aliasClaim)...)
		c.Kill()

		// The other release takes over, as in an upgrade or a rollback.
		w.Reset()
		c = releases[1-slices.Index(releases, r)].withSidecar(t, sidecar, "blue", from)
		c.syncs(1)
		require.Empty(t, w.Batches())
		c.want(ep("app", "CNAME", elb, "resource=ingress/shop/app", "webhook/aws-evaluate-target-health=false"))
		w.reaches(aliasWith("a", "cname")...)
		c.want()
		w.reaches()
	})
}

// manifests returns one endpoint of each common form. setting is how a routing property is spelled.
func manifests(group, ip, setting string) []*endpoint.Endpoint {
	const resource = "resource=ingress/shop/app"
	loadBalancer := strings.ReplaceAll(ip, ".", "-") + ".us-east-1.elb.amazonaws.com"
	return []*endpoint.Endpoint{
		ep("plain."+group, "A", ip, "ttl=60", resource),
		ep("*."+group, "CNAME", ip+".example.net", resource),
		ep("alias."+group, "CNAME", loadBalancer, resource),
		ep("weighted."+group, "A", ip, "id=blue", setting+"weight=95", resource),
	}
}

func TestSwitchingToTheSidecarAndBack(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"plain":     {"--txt-prefix=_own.", "--txt-wildcard-replacement=any"},
		"encrypted": encryption,
	} {
		t.Run(name, func(t *testing.T) {
			eachRelease(t, func(t *testing.T, w *world, r release) { switchBothWays(t, w, r, flags) })
		})
	}
}

func switchBothWays(t *testing.T, w *world, r release, flags []string) {
	const setsPerGroup = 10 // five records, as an alias is two, and their claims
	private := w.AddZone("example.com", sim.Private())
	// reach waits until both zones hold so many groups, of which so many point at the second address.
	reach := func(groups, updated int) {
		t.Helper()
		eventually(t, func(t *assert.CollectT) {
			for _, zone := range []string{w.zone, private} {
				sets := short(w.Sets(zone))
				text := strings.Join(sets, "\n")
				assert.Len(t, sets, groups*setsPerGroup)
				assert.Equal(t, updated*setsPerGroup/2, strings.Count(text, ip2)+strings.Count(text, "192-0-2-2"), text)
			}
		})
	}
	staysQuiet := func(c *controller) {
		t.Helper()
		c.syncs(1)
		require.Empty(t, w.Batches())
	}
	// With no Kubernetes to recover aws-* from, stored routing stays and new routing comes as webhook-aws-*.
	const aws, webhook = "aws/", "webhook/aws-"

	from := newSource(t, slices.Concat(manifests("kept", ip1, aws), manifests("edited", ip1, aws))...)
	c := r.inTree(w, "blue", from, flags...)
	reach(2, 0)
	c.Kill()

	w.Reset()
	sidecar := w.sidecar("blue", flags...)
	c = r.withSidecar(t, sidecar, "blue", from, flags...)
	staysQuiet(c)
	c.want(slices.Concat(manifests("kept", ip1, aws), manifests("edited", ip2, aws), manifests("new", ip1, webhook))...)
	reach(3, 1)
	c.Kill()
	require.NoError(t, sidecar.Stop())

	w.Reset()
	from.want(slices.Concat(manifests("kept", ip1, aws), manifests("edited", ip2, aws), manifests("new", ip1, aws))...)
	c = r.inTree(w, "blue", from, flags...)
	staysQuiet(c)
	c.want(slices.Concat(manifests("kept", ip1, aws), manifests("edited", ip2, aws), manifests("new", ip2, aws))...)
	reach(3, 2)
	c.want() // the claims of "edited" are still as the sidecar wrote them
	eventually(t, func(t *assert.CollectT) { assert.GreaterOrEqual(t, len(w.Batches()), 4) })
	require.Len(t, w.Commits(), len(w.Batches()), "%v", w.Batches())
	reach(0, 0)
}

// The in-tree provider deletes an encrypted claim by compressing and encrypting it
// again. That must give the sidecar's bytes, although another Go version built it.
func TestTheInTreeProviderRebuildsEncryptedClaims(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		var wanted []*endpoint.Endpoint
		for i := range 60 {
			resource := fmt.Sprintf("resource=ingress/%s/web-%d", strings.Repeat("shop-", i%12)+"prod", i*i*i)
			wanted = append(wanted, ep(fmt.Sprint("app", i), "A", ip1, resource))
		}
		c := r.withSidecar(t, w.sidecar("blue", encryption...), "blue", newSource(t, wanted...), encryption...)
		eventually(t, func(t *assert.CollectT) { assert.Len(t, w.contents(), 2*len(wanted)) })
		c.Kill()
		r.inTree(w, "blue", newSource(t), encryption...).syncs(0)
		require.Empty(t, w.contents())
	})
}

func TestADryRunWritesNothing(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		from := newSource(t, ep("app", "A", ip1))
		sidecar := w.sidecar("blue", "--dry-run")
		c := r.withSidecar(t, sidecar, "blue", from)
		c.syncs(0)
		require.Regexp(t, `would change.*app\.example\.com`, sidecar.Log())
		require.Empty(t, w.Batches())
		c.Kill()

		// The controller's own flag is no protection.
		r.withSidecar(t, w.sidecar("blue"), "blue", from, "--dry-run")
		w.reaches("app A "+ip1, "a-app claim(blue)")
	})
}

func TestMigratingFromAnotherOwnerID(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		from := newSource(t, ep("one", "A", ip1), ep("two", "A", ip1))
		c := r.inTree(w, "default", from)
		w.reaches("one A "+ip1, "a-one claim(default)", "two A "+ip1, "a-two claim(default)")
		c.Kill()

		w.Reset()
		const flag = "--migrate-from-txt-owner=default"
		from.want(ep("one", "A", ip1))
		c = r.withSidecar(t, w.sidecar("blue", flag), "blue", from, flag)
		want := []string{"one A " + ip1, "a-one claim(blue)", "two A " + ip1, "a-two claim(default)"}
		w.reaches(want...)
		c.syncs(2)
		require.ElementsMatch(t, want, w.contents())
		require.Len(t, w.Commits(), 1)
		require.NotContains(t, c.Log(), "level=error")
	})
}
