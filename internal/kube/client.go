// Package kube reads the aws-* settings of Kubernetes objects and creates events on them.
//
// The controller strips every aws/* property before it calls a webhook, but leaves each endpoint
// a resource label that names the object it came from. This package follows that label back.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// ErrNoCluster is returned by New when there is neither a kubeconfig nor a service account.
var ErrNoCluster = errors.New("no Kubernetes cluster: run in a pod with a service account, or set --kubeconfig")

// Config says where objects are and how the controller reads them. The zero value suits a pod
// whose controller has default flags.
type Config struct {
	// Kubeconfig is the path of a kubeconfig file. Empty means the pod's service account.
	Kubeconfig string
	// Command, if set, stands in for Kubeconfig.
	Command *Access
	// Namespaces limits reads. Empty means cluster-wide, or per namespace where that is forbidden.
	Namespaces []string
	// AnnotationPrefixes lists prefixes, with or without the final slash; the earlier one wins.
	// Empty means both that external-dns has used, the newer first.
	AnnotationPrefixes []string
	// CRDAPIVersion and CRDKind name the kind behind crd/ labels. They default to
	// externaldns.k8s.io/v1alpha1 and DNSEndpoint.
	CRDAPIVersion, CRDKind string
	// Events makes Warn create events.
	Events bool
	// Log also receives client-go's output, at debug level. Nil means slog.Default().
	Log *slog.Logger
}

// timing holds every duration of the package.
type timing struct {
	syncWait           time.Duration // how long after an informer starts callers wait for it
	staleAfter         time.Duration // how long a cache is served without a watch
	retryMin, retryMax time.Duration // the back-off between an informer's attempts
	fetchWindow        time.Duration // the period of the direct GETs' budget, and their answers' life
	fetchTime          time.Duration // the time that direct GETs may take in one window
	eventEvery         time.Duration // the sustained pace of events
	eventQuiet         time.Duration // the silence in a namespace that forbids events
}

var defaultTiming = timing{
	syncWait:    3 * time.Second,
	staleAfter:  time.Minute,
	retryMin:    500 * time.Millisecond,
	retryMax:    20 * time.Second,
	fetchWindow: 10 * time.Second,
	fetchTime:   2 * time.Second,
	eventEvery:  500 * time.Millisecond,
	eventQuiet:  time.Hour,
}

// Client answers from caches that it starts on demand. It is safe for concurrent use.
type Client struct {
	api          *api
	log          *slog.Logger
	timing       timing
	authority    string // the cluster's CA
	namespaces   map[string]bool
	kinds        map[string]kind
	sources      map[string][]*source // by the label's first part; one for each API group
	queuedEvents chan queuedEvent     // nil when events are off
	// eventsForbidden is the namespace in which they last were, until one is created there.
	eventsForbidden atomic.Value

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	closing sync.Mutex // orders spawn against Close
	running sync.WaitGroup
}

// New returns a client without touching the network. It uses cfg.Kubeconfig, else the pod's
// service account, and never ~/.kube/config or $KUBECONFIG, which may name any cluster at all.
func New(cfg Config) (*Client, error) {
	return newClient(cfg, defaultTiming)
}

func newClient(cfg Config, t timing) (*Client, error) {
	log := cmp.Or(cfg.Log, slog.Default())
	klogTarget.Store(log)

	apiVersion := cmp.Or(cfg.CRDAPIVersion, "externaldns.k8s.io/v1alpha1")
	crd, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || crd.Group == "" || crd.Version == "" {
		return nil, fmt.Errorf("--crd-source-apiversion is %q: write it as GROUP/VERSION", apiVersion)
	}
	restConfig, err := cfg.load()
	if err != nil {
		return nil, err
	}

	tls := rest.CopyConfig(restConfig) // the client itself must go on reading the files, which are rotated
	if err := rest.LoadTLSFiles(tls); err != nil {
		return nil, fmt.Errorf("cannot read the Kubernetes certificates; check --kubeconfig or the service account: %w",
			err)
	}
	c := &Client{
		authority:  string(tls.CAData),
		log:        log,
		timing:     t,
		namespaces: map[string]bool{},
		kinds:      knownKinds(crd.WithKind(cmp.Or(cfg.CRDKind, "DNSEndpoint"))),
		sources:    map[string][]*source{},
	}
	c.ctx, c.cancel = context.WithCancel(withKlog(context.Background(), log))
	if c.api, err = newAPI(c.ctx, restConfig); err != nil {
		c.cancel()
		return nil, fmt.Errorf("cannot use the Kubernetes credentials; check --kubeconfig or the service account: %w",
			err)
	}
	for _, list := range cfg.Namespaces {
		for namespace := range strings.SplitSeq(list, ",") {
			namespace = strings.TrimSpace(namespace)
			if namespace != "" {
				c.namespaces[namespace] = true
			}
		}
	}
	trim := newTrimmer(cfg.AnnotationPrefixes)
	for label, k := range c.kinds {
		if k.from == nowhere {
			continue
		}
		for _, gvk := range k.candidates() {
			c.sources[label] = append(c.sources[label], newSource(c, gvk, k.from, trim))
		}
	}
	if cfg.Events {
		c.queuedEvents = make(chan queuedEvent, eventQueue)
		c.spawn(newRecorder(c).run)
	}
	return c, nil
}

func (cfg Config) load() (*rest.Config, error) {
	if cfg.Command != nil {
		return cfg.Command.config()
	}
	return loadConfig(cfg.Kubeconfig)
}

func loadConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		config, err := rest.InClusterConfig()
		switch {
		case errors.Is(err, rest.ErrNotInCluster):
			return nil, ErrNoCluster
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%w (this pod mounts no token: set automountServiceAccountToken)", ErrNoCluster)
		case err != nil:
			return nil, fmt.Errorf("cannot read the service account; check its mount, or set --kubeconfig: %w", err)
		}
		return config, nil
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("cannot read --kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig %s needs a current context with a cluster and a user: %w", kubeconfig, err)
	}
	return config, nil
}

// spawn runs f in a goroutine that Close waits for. After Close it does nothing.
func (c *Client) spawn(f func()) {
	c.closing.Lock()
	defer c.closing.Unlock()
	if c.ctx.Err() == nil {
		c.running.Go(f)
	}
}

// Close stops the informers, drops unsent events and closes the connections. It may be repeated.
func (c *Client) Close() {
	c.closing.Lock()
	c.cancel()
	c.closing.Unlock()
	c.running.Wait()
	c.api.dialer.CloseAll()
}
