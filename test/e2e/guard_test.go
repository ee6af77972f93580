//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// site is an Ingress for the hosts NAME0 and up, which come and go in one sync.
type site struct {
	client.Object
	answers []string
}

func (in *installation) site(namespace, name string, hosts int) site {
	in.t.Helper()
	var rules []string
	var s site
	for i := range hosts {
		rules = append(rules, fmt.Sprintf("{host: %s%d.example.com}", name, i))
		s.answers = append(s.answers, fmt.Sprintf("%s%d A %s", name, i, ip1))
	}
	s.Object = in.apply(fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: %s, name: %s}
spec: {rules: [%s]}
status: {loadBalancer: {ingress: [{ip: %s}]}}`, namespace, name, strings.Join(rules, ", "), ip1))
	return s
}

func answersOf(sites ...site) (answers []string) {
	for _, s := range sites {
		answers = append(answers, s.answers...)
	}
	return answers
}

func atIP1(names ...string) (answers []string) {
	for _, name := range names {
		answers = append(answers, name+" A "+ip1)
	}
	return answers
}

var holdInStatus = regexp.MustCompile(`approve-deletes --hold=(\w+)`)

// holds waits until status has a hold of so many deletes, and any other texts. It returns the id of the first hold.
func (in *installation) holds(deletes int, texts ...string) string {
	in.t.Helper()
	count := "HELD DELETE"
	if deletes > 1 {
		count = fmt.Sprintf(" and %d more ", deletes-1)
	}
	return holdInStatus.FindStringSubmatch(in.reports(append(texts, count)...))[1]
}

// keptAnswering demands that the zone had these answers after each batch since the last Reset, and has them now.
func (w *world) keptAnswering(answers ...string) {
	w.t.Helper()
	for _, batch := range w.Commits() {
		require.Subset(w.t, short(batch.After.Sets()), answers, "after %v", batch)
	}
	require.Subset(w.t, w.contents(), answers)
}

func TestADeleteNeedsAReason(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		in := w.prepare(0, s)
		var objects []client.Object
		for _, name := range []string{"a", "b", "c"} {
			objects = append(objects, in.ingress(ingress{name: name, class: "outer"}))
		}
		objects = append(objects, in.ingress(ingress{name: "d", class: "outre"}))
		in.upgrade()
		all := atIP1("a", "b", "c", "d")
		w.comesToAnswer(w.zone, all...)
		w.Reset()

		// A filter hides one. Neither a restart nor an edit of something else ends the hold.
		in.upgrade("extraArgs: [--ingress-class=outer]")
		id := in.holds(1, "ingress/"+in.name+"-shop/d", "still names it")
		in.ingress(ingress{name: "d", class: "outre", annotations: []string{"note: edited"}})
		in.sync(1)
		in.restartSidecar()
		in.sync(1)
		require.Equal(t, id, in.holds(1))
		in.ingress(ingress{name: "d", class: "outer"})
		in.reports("No problems.")

		// A status is blank for a while.
		in.ingress(ingress{name: "a", class: "outer", address: "none"})
		in.holds(1, "ingress/"+in.name+"-shop/a")
		in.sync(2)
		in.ingress(ingress{name: "a", class: "outer"})
		objects = append(objects, in.ingress(ingress{name: "e", class: "outer"}))
		w.comesToAnswer(w.zone, atIP1("a", "b", "c", "d", "e")...)
		in.reports("No problems.")
		w.keptAnswering(all...)

		// What is meant needs no approval.
		in.ingress(ingress{name: "a", class: "outer", host: "renamed"})
		in.ingress(ingress{name: "b", class: "inner"})
		w.comesToAnswer(w.zone, atIP1("renamed", "c", "d", "e")...)
		in.controller.Kill()
		in.delete(objects...)
		in.restartController()
		w.reaches() // only SOA and NS, so that the zone can be deleted
		in.hasNoProblem()
	})
}

// statefulSet applies the headless Service db, with so many ready pods.
func (in *installation) statefulSet(replicas int) {
	in.t.Helper()
	var endpoints []string
	for i := range replicas {
		pod := in.apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: db-%d, labels: {app: db}}
spec: {hostname: db-%[1]d, subdomain: db, containers: [{name: db, image: registry.example.com/db}]}`, i))
		endpoints = append(endpoints, fmt.Sprintf(
			"{addresses: [192.0.2.%d], hostname: %s, conditions: {ready: true}, targetRef: {kind: Pod, name: %[2]s, namespace: %s}}",
			i+1, pod.GetName(), pod.GetNamespace()))
	}
	in.apply(`
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db, labels: {kubernetes.io/service-name: db}}
addressType: IPv4
endpoints: [` + strings.Join(endpoints, ", ") + `]`)
	in.apply(`
apiVersion: v1
kind: Service
metadata: {name: db, annotations: {` + in.prefixed([]string{"hostname: db.example.com"}) + `}}
spec: {clusterIP: None, selector: {app: db}, ports: [{port: 5432}]}`)
}

func TestAHeadlessServicesNamesGoWithItsPodsButNotWithAFilter(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		in := w.prepare(0, s)
		all := []string{"db A " + ip1 + " " + ip2, "db-0.db A " + ip1, "db-1.db A " + ip2}
		in.statefulSet(2)
		in.upgrade()
		w.comesToAnswer(w.zone, all...)
		in.statefulSet(1)
		w.comesToAnswer(w.zone, atIP1("db", "db-0.db")...)
		in.statefulSet(2)
		w.comesToAnswer(w.zone, all...)
		in.statefulSet(0)
		w.reaches()
		in.reports("No problems.")

		in.statefulSet(2)
		w.comesToAnswer(w.zone, all...)
		w.Reset()
		in.upgrade("extraArgs: [--service-type-filter=LoadBalancer]")
		in.holds(3, "service/"+in.name+"-shop/db", "still names it")
		in.sync(1)
		w.keptAnswering(all...)
	})
}

func TestRoutineDeletesFlowAndALargeNamespaceIsHeld(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		in := w.prepare(0, s)
		shop, team := in.site("shop", "shop", 123), in.site("team", "team", 60)
		staging, first, second := in.site("staging", "staging", 15), in.site("blog", "first", 1), in.site("blog", "second", 1)
		in.upgrade()
		w.comesToAnswer(w.zone, answersOf(shop, team, staging, first, second)...)

		// 60 of our 200 names are the whole of one namespace.
		in.delete(team.Object)
		id := in.holds(60, "in namespace "+in.name+"-team")
		in.delete(first.Object, staging.Object)
		w.comesToAnswer(w.zone, answersOf(shop, team, second)...)

		listed := in.exec(0, "approve-deletes")
		require.Contains(t, listed, "team0.example.com")
		require.Contains(t, listed, id)
		in.sync(2)
		require.ElementsMatch(t, answersOf(shop, team, second), w.answers(w.zone))

		in.exec(0, "approve-deletes", "--yes")
		w.comesToAnswer(w.zone, answersOf(shop, second)...)
		in.delete(second.Object)
		w.comesToAnswer(w.zone, shop.answers...)
		in.reports("No problems.")
	})
}

func TestPreviewsChurnButALossInStepsIsHeld(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		in := w.prepare(0, s)
		last, preview := in.site("shop", "last", 1), in.site("previews", "one", 15)
		in.upgrade()
		for _, name := range []string{"two", "three", "four"} {
			w.comesToAnswer(w.zone, answersOf(last, preview)...)
			in.delete(preview.Object)
			preview = in.site("previews", name, 15)
		}
		w.comesToAnswer(w.zone, answersOf(last, preview)...)
		in.delete(preview.Object)
		w.comesToAnswer(w.zone, last.answers...)
		in.reports("No problems.")

		// 80 names, and then 40, 20 and 1. No one step passes the thresholds, and the journal carries the window over a restart.
		steps := []site{in.site("shop", "first", 40), in.site("shop", "second", 20), in.site("shop", "third", 19)}
		w.comesToAnswer(w.zone, slices.Concat(last.answers, answersOf(steps...))...)
		in.delete(steps[0].Object)
		forty := answersOf(last, steps[1], steps[2])
		w.comesToAnswer(w.zone, forty...)
		if !s.official { // which has no journal by default
			in.sync(1)
			in.restartSidecar()
		}
		in.delete(steps[1].Object)
		id := in.holds(20, "from 80 to 20")
		in.delete(steps[2].Object)
		in.holds(19)
		require.ElementsMatch(t, forty, w.answers(w.zone))

		// The operator accepts the smaller size, and a last drop is not held behind the other hold.
		in.exec(0, "approve-deletes", "--hold="+id)
		w.comesToAnswer(w.zone, answersOf(last, steps[2])...)
		in.delete(last.Object)
		w.comesToAnswer(w.zone, steps[2].answers...)
	})
}
