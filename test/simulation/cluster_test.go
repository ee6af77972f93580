package simulation

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/plan"
	"sigs.k8s.io/external-dns/provider"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// cluster outlives its processes. The world's lock guards both.
type cluster struct {
	spec
	wishes  map[string]wish
	running *process
	starts  int
	due     chan struct{}
	// approveFlag is its --approve-deletes, which only grows.
	approveFlag []string
	// outages holds, by zone, until when its writes fail.
	outages map[string]time.Time
	duties
	*apiServer
}

// process is one life of a controller, with its sidecar or in-tree provider; or one run of a command.
type process struct {
	spec
	*sim.Client
	w          *world
	actor      string
	controller *harness.Controller
	sidecar    *sidecar.Sidecar
	command    *command
	store      *consistency.Store
	life       context.Context
	end        context.CancelFunc

	syncs   int
	asked   []map[string]wish // by sync
	overran map[int]bool      // the syncs whose work may have gone on into the next
	reads   []read
	unread  []creation
	// foundAbsent holds the last rejected batch of deletes that asked about a record while it did not exist.
	foundAbsent map[place]*send
	took        []string // the names that it has taken from others
	// scanned has the zones whose last page it has been served.
	scanned map[string]bool
	// uid is "" outside Kubernetes. everWanted is shared by the processes of one build of the cluster.
	uid        string
	everWanted map[key]bool
	objectsAt  []map[string]object // by sync
	approvals
	volume
	requests
}

// configs holds parsed flags, since parsing takes longer than a sync.
var configs sync.Map

// configure parses only the flags that have few combinations, and fills in the names.
func (w *world) configure(s spec) *config.Serve {
	flags := spec{weighted: s.weighted, neverCache: s.neverCache, grace: s.grace, adopt: s.adopt}.flags()
	parsed, ok := configs.Load(strings.Join(flags, " "))
	if !ok {
		var err error
		parsed, err = config.ParseServe(append(flags, "--take-over-annotation=all")...)
		require.NoError(w.t, err)
		configs.Store(strings.Join(flags, " "), parsed)
	}
	cfg := *parsed.(*config.Serve)
	cfg.TXTOwnerID, cfg.ClusterID, cfg.TakeOverFrom = s.owner, s.id, strings.Fields(s.takeFrom)
	w.setNaming(&cfg.Naming, s)
	cfg.AWSRequestsPerSecond, cfg.AWSChangesPerSecond = unpaced, unpaced
	if t := s.guard; t != (thresholds{}) {
		cfg.DeletionGuardNames, cfg.DeletionGuardPercent, cfg.DeletionGuardWindow, cfg.DeletionGuardBy = t.names, t.percent, t.window, t.by()
	}
	return &cfg
}

// newProcess returns a process that has only its client. The caller holds the lock.
func (w *world) newProcess(s spec, actor string) *process {
	p := &process{spec: s, w: w, actor: actor, asked: []map[string]wish{nil}, overran: map[int]bool{}}
	p.Client, p.foundAbsent = w.Client(actor), map[place]*send{}
	p.scanned, p.approvals = map[string]bool{}, approvals{map[string]time.Time{}, map[key]bool{}, map[key]bool{}}
	p.life, p.end = context.WithCancel(context.Background())
	w.processes[actor] = p
	return p
}

func (p *process) outside() sidecar.World {
	return sidecar.World{
		Connect: func(context.Context, route53.Identity) (route53.API, error) { return p, nil },
		Objects: objects{p}, Random: p.random, Metrics: unwatched,
		Stagger: func(zone string) { _ = p.awaitTurn("work", zone) }, // after a crash, the worker ends by itself
	}
}

// start returns the cluster's process, a new one if the last has crashed. The caller holds the lock.
func (w *world) start(c *cluster) *process {
	if c.running != nil && c.running.life.Err() == nil {
		return c.running
	}
	c.starts++
	p := w.newProcess(c.spec, c.name+strconv.Itoa(c.starts))
	c.running, p.uid, p.everWanted, p.objectsAt = p, c.newUID(), c.wantedSinceBuilt, []map[string]object{nil}

	cfg := harness.ControllerConfig(c.owner)
	n := w.namingOf(c.spec)
	cfg.TXTPrefix, cfg.TXTSuffix, cfg.TXTWildcardReplacement = n.prefix, n.suffix, n.wildcard
	var behind provider.Provider
	var err error
	if c.inTree {
		behind, err = newInTree(p)
		require.NoError(w.t, err)
	} else {
		flags := w.configure(c.spec)
		flags.ApproveDeletes = c.approveFlag
		for _, id := range c.approveFlag {
			p.approvedAt[id] = time.Now()
		}
		if c.journal {
			flags.Journal = "file:" + w.mountJournal(p, c.name)
		}
		p.sidecar, err = sidecar.New(p.life, flags, p.outside())
		require.NoError(w.t, err)
		p.store, p.journalWriter = p.sidecar.Store, p.sidecar.Journal
		if behind = (&webhook{harness.Webhook{Handler: p.sidecar.Webhook()}, p}); c.ticking {
			p.sidecar.Store.Start()
		}
	}
	p.controller, err = harness.NewController(cfg, behind)
	require.NoError(w.t, err)
	p.controller.Order = planOrder{w}
	return p
}

func (w *world) crash(p *process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kill(p)
}

// kill crashes a process: what it has sent may still land, but it sends nothing more. The caller holds the lock.
func (w *world) kill(p *process) {
	if p != nil && p.life.Err() == nil {
		w.counts.faults[crash]++
		w.say("%s crashes", p.actor)
		w.stop(p)
	}
}

func (w *world) stop(p *process) {
	if p.end(); p.store != nil {
		w.tasks.Go(p.store.Close)
	}
	w.unmountJournal(p)
}

// sync runs the cluster's controller once, and reports whether it planned any change.
func (w *world) sync(c *cluster) bool {
	w.mu.Lock()
	p := w.start(c)
	p.syncs++
	p.asked = append(p.asked, maps.Clone(c.wishes))
	p.objectsAt = append(p.objectsAt, maps.Clone(c.objects))
	var wanted []*endpoint.Endpoint
	for _, name := range slices.Sorted(maps.Keys(c.wishes)) {
		wanted = append(wanted, c.wishes[name].endpoints(p.inTree)...)
		for _, s := range c.wishes[name].sets(c.spec) {
			p.everWanted[keyOf(s)] = true
		}
	}
	w.counts.syncs++
	w.say("%s syncs", p.actor)
	w.mu.Unlock()

	changes, err := p.controller.Sync(p.life, wanted...)
	if p.isGuarded() && p.life.Err() == nil {
		w.noteReported(p, p.heldDeletes())
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil && p.life.Err() == nil {
		status, ok := errors.AsType[*harness.StatusError](err)
		p.overran[p.syncs] = ok && status.Status == 503
		w.say("%s is answered: %.200s", p.actor, err)
	}
	return err != nil || len(changes.Create)+len(changes.UpdateNew)+len(changes.Delete) > 0
}

var errCrashed = errors.New("the process has crashed")

// ChangeResourceRecordSets numbers each batch in its comment, so that the checker knows when and why it was sent.
func (p *process) ChangeResourceRecordSets(ctx context.Context, in *sdk.ChangeResourceRecordSetsInput, _ ...func(*sdk.Options)) (*sdk.ChangeResourceRecordSetsOutput, error) {
	if err := p.awaitTurn("change", *in.HostedZoneId); err != nil {
		return nil, err
	}
	s := p.w.noteSend(p)
	in.ChangeBatch.Comment = new(strconv.Itoa(s.number))
	out, err := p.Client.ChangeResourceRecordSets(context.WithoutCancel(ctx), in)
	p.w.noteAnswer(s, route53.ZoneID(*in.HostedZoneId), err)
	return out, err
}

func (p *process) ListResourceRecordSets(ctx context.Context, in *sdk.ListResourceRecordSetsInput, _ ...func(*sdk.Options)) (*sdk.ListResourceRecordSetsOutput, error) {
	if err := p.awaitTurn("list", *in.HostedZoneId, aws.ToString(in.StartRecordName), strconv.Itoa(int(aws.ToInt32(in.MaxItems)))); err != nil {
		return nil, err
	}
	out, err := p.Client.ListResourceRecordSets(ctx, in)
	if err == nil {
		p.w.notePage(p, route53.ZoneID(*in.HostedZoneId), out.ResourceRecordSets, !out.IsTruncated)
	}
	return out, err
}

func (p *process) ListHostedZones(ctx context.Context, in *sdk.ListHostedZonesInput, _ ...func(*sdk.Options)) (*sdk.ListHostedZonesOutput, error) {
	if err := p.awaitTurn("zones"); err != nil {
		return nil, err
	}
	return p.Client.ListHostedZones(ctx, in)
}

// webhook stands between a controller and its sidecar, and shows the checker each answer.
type webhook struct {
	harness.Webhook
	p *process
}

func (h *webhook) Records(ctx context.Context) ([]*endpoint.Endpoint, error) {
	if err := h.p.awaitTurn("records"); err != nil {
		return nil, err
	}
	began := time.Now()
	out, err := h.Webhook.Records(ctx)
	if h.p.w.checkAnswer(h.p, began, err); err == nil {
		h.p.w.checkListing(h.p, began, out)
	}
	return out, err
}

func (h *webhook) AdjustEndpoints(in []*endpoint.Endpoint) ([]*endpoint.Endpoint, error) {
	if err := h.p.awaitTurn("adjust"); err != nil {
		return nil, err
	}
	began := time.Now()
	h.p.w.noteWishes(h.p)
	out, err := h.Webhook.AdjustEndpoints(in)
	h.p.w.checkAnswer(h.p, began, err)
	return out, err
}

// ApplyChanges first renames the claims of aliases, if the controller is to be v0.22 or later.
func (h *webhook) ApplyChanges(ctx context.Context, changes *plan.Changes) error {
	n := h.p.w.namingOf(h.p.spec)
	for _, ep := range slices.Concat(changes.Create, changes.UpdateOld, changes.UpdateNew, changes.Delete) {
		of := ep.Labels[endpoint.OwnedRecordLabelKey]
		if alias, _ := ep.GetBoolProviderSpecificProperty("alias"); h.p.modern && alias && of != "" && ep.DNSName == n.claimName(of, "CNAME") {
			ep.DNSName = n.claimName(of, "A")
		}
	}
	if err := h.p.awaitTurn("apply"); err != nil {
		return err
	}
	began := time.Now()
	h.p.w.noteRequest(h.p, changes.Delete)
	err := h.Webhook.ApplyChanges(ctx, changes)
	h.p.w.noteApplied(h.p, err)
	h.p.w.checkAnswer(h.p, began, err)
	return err
}

// GetDomainFilter saves a request in each sync: no schedule sets a filter.
func (h *webhook) GetDomainFilter() endpoint.DomainFilterInterface { return &endpoint.DomainFilter{} }
