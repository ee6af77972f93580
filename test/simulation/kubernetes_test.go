package simulation

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
)

// This file gives clusters a Kubernetes: an object for each name, and an identity.

// fate is what has become of the object at a name where nothing is wanted.
type fate string

const (
	deleted fate = ""
	hidden  fate = ", and hides its object" // a filter hides it, or it has lost its address
	retaken fate = ", and edits its object" // it has another class, and still names the host
)

// object is an Ingress that names one host.
type object struct {
	resource string
	fate     fate // once it is not wanted
	editedAt time.Time
	// version tells it from what it was at another time.
	version int
}

// apiServer is a cluster's Kubernetes. The world's lock guards it.
type apiServer struct {
	// objectsMu is also held to change objects, so that a sidecar can read them without the world's lock.
	objectsMu        sync.Mutex
	builds, versions int
	objects          map[string]object // by host
	// moved has the hosts that more than one object has named.
	moved map[string]bool
	first map[string]string
	// wantedSinceBuilt has the records that the controller has asked for since the cluster was last built.
	wantedSinceBuilt map[key]bool
}

func newAPIServer() *apiServer {
	return &apiServer{objects: map[string]object{}, moved: map[string]bool{}, first: map[string]string{}, wantedSinceBuilt: map[key]bool{}}
}

func (a *apiServer) apply(s step) {
	a.objectsMu.Lock()
	defer a.objectsMu.Unlock()
	a.versions++
	name := s.wish.name
	o, exists := a.objects[name]
	switch {
	case s.wish.kind != "":
		o = object{resource: s.wish.resource()}
		if a.first[name] == "" {
			a.first[name] = o.resource
		}
		a.moved[name] = a.moved[name] || a.first[name] != o.resource
	case !exists || s.fate == deleted:
		delete(a.objects, name)
		return
	case o.fate == deleted && s.fate == retaken:
		o.fate, o.editedAt = retaken, time.Now()
	case o.fate == deleted:
		o.fate = hidden
	}
	o.version = a.versions
	a.objects[name] = o
}

// objects is what one sidecar sees of it. No object has aws-* settings. One with none to ask would keep a stored health check for ever.
type objects struct{ p *process }

func (objects) Settings(context.Context, kube.Ref) (map[string]string, error) {
	return map[string]string{}, nil
}

func (objects) Event(_, _, _, _ string) {}

func (objects) EventsErr() error { return nil }

func (o objects) ClusterUID(context.Context) (string, error) { return o.p.uid, nil }

func (o objects) Examine(_ context.Context, q kube.Question) kube.Finding {
	if o.p.uid == "" || q.Resource == "" {
		return kube.CannotTell
	}
	c := o.p.w.members[o.p.name]
	c.objectsMu.Lock()
	defer c.objectsMu.Unlock()
	switch found := c.objects[q.Host]; {
	case found.resource != q.Resource:
		return kube.Gone
	case !q.Since.IsZero() && found.editedAt.After(q.Since):
		return kube.Edited
	}
	return kube.NamesHost
}

func (c *cluster) newUID() string {
	if !c.kubernetes {
		return ""
	}
	return fmt.Sprint(c.name, c.builds)
}

// withKubernetes puts most clusters of a schedule in Kubernetes, draws why each record is dropped, and rebuilds some
// clusters. It has numbers of its own, so that a seed draws the same schedule with or without.
func withKubernetes(s schedule) schedule {
	g := &generator{Rand: rand.New(rand.NewPCG(s.seed, 18)), schedule: s}
	for i, c := range g.clusters {
		g.clusters[i].kubernetes = g.chance(0.7)
		g.clusters[i].journal = c.journal || c.isGuarded() && g.chance(0.6)
	}
	if len(g.clusters) > 1 && g.clusters[0].owner == g.clusters[1].owner && g.chance(0.5) {
		g.makeTwins()
	}
	hiding, rebuilding := pick(g, 0, 0.2, 0.6), pick(g, 0, 0, 0.3)
	drawn := len(g.steps)
	for i, st := range g.steps {
		switch {
		case st.do == doCrash && g.chance(rebuilding):
			g.steps[i].do = doRebuild
		case st.do == doWish && st.wish.kind == "" && g.chance(hiding):
			g.steps[i].fate = pick(g, hidden, hidden, retaken)
			if later := g.steps[i+g.IntN(drawn-i)]; g.chance(0.3) {
				g.steps = append(g.steps, step{at: later.at + time.Millisecond, cluster: st.cluster, do: doWish, wish: st.wish})
			}
		}
	}
	slices.SortStableFunc(g.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return g.schedule
}

// makeTwins takes the cluster ids from the two clusters with one owner id. Each name is then wanted by only one, or they would fight.
func (g *generator) makeTwins() {
	wantedBy := map[string]string{}
	for i := range 2 {
		g.clusters[i].id, g.clusters[i].kubernetes = "", true
	}
	g.steps = slices.DeleteFunc(g.steps, func(st step) bool {
		if st.do != doWish || st.cluster != g.clusters[0].name && st.cluster != g.clusters[1].name {
			return false
		}
		if wantedBy[st.wish.name] == "" {
			wantedBy[st.wish.name] = st.cluster
		}
		return wantedBy[st.wish.name] != st.cluster
	})
}
