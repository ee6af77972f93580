package iam

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
)

const (
	ip1 = "192.0.2.1"
	ip2 = "192.0.2.2"
)

// workflows are the documented ones that write. Each demands its result, and none may meet a denial.
var workflows = map[string]func(*testing.T, *world){
	"create, update and delete": func(_ *testing.T, w *world) {
		c, long := w.start(), strings.Repeat("x", 63) // its claim has a fallback name
		for n := 1; n <= 2; n++ {
			ip, ipv6, host := fmt.Sprint("192.0.2.", n), fmt.Sprint("2001:db8::", n), fmt.Sprintf("host%d.example.net", n)
			elb := fmt.Sprintf("lb-%d.us-east-1.elb.amazonaws.com", n)
			c.reaches(ownedBy("blue", "app A "+ip, "app AAAA "+ipv6, "* CNAME "+host, "lb A "+elb, "lb AAAA "+elb, "split A "+ip, long+" A "+ip, "@ A "+elb, "@ AAAA "+elb),
				w.want("app", "A", ip), w.want("app", "AAAA", ipv6), w.want("*", "CNAME", host), w.want("lb", "CNAME", elb), w.want(long, "A", ip),
				w.want("split", "A", ip, "id=blue", fmt.Sprint("webhook/aws-weight=", n)), w.want("@", "CNAME", elb))
		}
		c.reaches(ownedBy("blue", "app CNAME host.example.net", "@ A "+ip1), w.want("app", "CNAME", "host.example.net"), w.want("@", "A", ip1))
		c.reaches(nil)
	},
	"switch from the in-tree provider": func(_ *testing.T, w *world) {
		w.Put(zoneID, w.address("kept"), w.claim("a-kept", "blue"), w.address("old"), w.claim("old", "blue"), w.claim("a-old", "blue"))
		w.start().reaches(ownedBy("blue", "kept A "+ip2), w.want("kept", "A", ip2))
	},
	"take over": func(_ *testing.T, w *world) {
		w.Put(zoneID, w.address("app"), w.claim("a-app", "green"))
		w.start("--take-over-from=green").reaches(ownedBy("blue", "app A "+ip2), w.want("app", "A", ip2))
	},
	"change the prefix": func(t *testing.T, w *world) {
		w.Put(zoneID, w.address("app"), w.claim("old.a-app", "blue"))
		w.start("--also-txt-prefix=old.").reaches(ownedBy("blue", "app A "+ip2), w.want("app", "A", ip2))
		_, moved := w.Get(zoneID, w.name("a-app"), "TXT", "")
		require.True(t, moved)
	},
	"grace": func(t *testing.T, w *world) {
		c := w.start("--delete-grace=1s")
		c.reaches(ownedBy("blue", "app A "+ip1), w.want("app", "A", ip1))
		c.reaches(nil)
		require.Contains(t, fmt.Sprint(w.Commits()), "released=")
	},
	"heal": func(_ *testing.T, w *world) {
		c := w.start("--zone-rescan-interval=50ms")
		c.reaches(ownedBy("blue", "app A "+ip1), w.want("app", "A", ip1))
		w.Remove(zoneID, w.claim("a-app", "blue"))
		c.reaches(ownedBy("blue", "app A "+ip1), w.want("app", "A", ip1))
	},
	"adopt in the sidecar": func(_ *testing.T, w *world) {
		w.Put(zoneID, w.address("same"), w.address("other"))
		w.start("--adopt=always").reaches(ownedBy("blue", "same A "+ip1, "other A "+ip2), w.want("same", "A", ip1), w.want("other", "A", ip2))
	},
	"a hold and its approval": func(t *testing.T, w *world) {
		c := w.start("--deletion-guard-names=1")
		c.reaches(ownedBy("blue", "a A "+ip1, "b A "+ip1), w.want("a", "A", ip1), w.want("b", "A", ip1))
		c.syncUntil(func(t *assert.CollectT) { assert.Regexp(t, `held|hold`, w.run(1, "doctor")) })
		require.Len(t, w.contents(), 4)
		w.run(0, "approve-deletes", "--yes")
		c.reaches(nil)
	},
	"the window": shrinkWithinAWindow,
	"transfer, adopt, disown and prune": func(t *testing.T, w *world) {
		w.Put(zoneID, w.address("theirs"), w.claim("a-theirs", "green"), w.address("bare"), w.claim("a-gone", "green"))
		all := []string{"theirs A " + ip1, "bare A " + ip1, "@ A " + ip1}
		w.run(0, "prune", "--yes", w.name("*"))
		w.Put(zoneID, w.address("@"))
		w.run(0, "transfer", "--from=green", "--yes", w.name("*"))
		w.run(0, "adopt", "--yes", w.name("bare"), w.name("@"))
		require.ElementsMatch(t, ownedBy("blue", all...), w.contents())
		w.run(0, "disown", "--yes", w.name("*"), w.name("@"))
		require.ElementsMatch(t, all, w.contents())
	},
	"hand back": func(t *testing.T, w *world) {
		w.start().reaches(ownedBy("blue", "lb A lb-1.us-east-1.elb.amazonaws.com", "lb AAAA lb-1.us-east-1.elb.amazonaws.com"), w.want("lb", "CNAME", "lb-1.us-east-1.elb.amazonaws.com"))
		require.Contains(t, w.run(0, "hand-back", "--controller=v0.24.0", "--yes"), "1 done")
	},
	"pin, undo and unpin": func(t *testing.T, w *world) {
		c := w.start()
		both := ownedBy("blue", "app A "+ip1, "gone A "+ip1)
		c.reaches(both, w.want("app", "A", ip1), w.want("gone", "A", ip1))
		c.reaches(ownedBy("blue", "app A "+ip1), w.want("app", "A", ip1))
		w.run(0, "pin", "--yes", w.name("app"))
		w.run(0, "undo", "--since=1h", "--yes", w.name("gone"))
		require.ElementsMatch(t, both, w.contents())
		require.Equal(t, 2, strings.Count(w.run(0, "unpin", "--yes", w.name("*")), w.domain+" A"))
		c.reaches(ownedBy("blue", "app A "+ip2), w.want("app", "A", ip2))
	},
	"protect and unprotect": func(t *testing.T, w *world) {
		c := w.start()
		c.reaches(ownedBy("blue", "app A "+ip1), w.want("app", "A", ip1, "webhook/protect=true"))
		require.Contains(t, w.run(0, "unprotect", "--yes", w.name("app")), w.name("app"))
		c.reaches(nil)
	},
}

func shrinkWithinAWindow(_ *testing.T, w *world) {
	c := w.start("--deletion-guard-window=1h", "--deletion-guard-names=0")
	wanted := []*endpoint.Endpoint{w.want("a", "A", ip1), w.want("b", "A", ip1), w.want("c", "A", ip1)}
	c.reaches(ownedBy("blue", "a A "+ip1, "b A "+ip1, "c A "+ip1), wanted...)
	c.reaches(ownedBy("blue", "a A "+ip1, "b A "+ip1), wanted[:2]...)
}
