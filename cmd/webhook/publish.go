package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// A dump judges every record, so one is taken only when a metric has moved, or after dumpEvery.
const (
	publishTick = 5 * time.Second
	dumpEvery   = 15 * time.Minute
	// dumpRest times the length of a dump must pass before the next, which keeps dumps to 1% of a core.
	dumpRest = 100
	// verifyEvery is how often the ConfigMap is read back, and a failed write is repeated.
	verifyEvery = time.Minute
	// farewellTime bounds what the last status adds to a shutdown.
	farewellTime = 3 * time.Second
)

// publishStatus keeps the status in the ConfigMap of --publish-status, until stop is called. Only a bad
// flag is an error: DNS goes on without Kubernetes.
func publishStatus(cfg *config.Serve, s *sidecar.Sidecar) (stop func(), err error) {
	if strings.TrimSpace(cfg.PublishStatus) == "" {
		return func() {}, nil
	}
	place, err := journal.ParseLocation(cfg.PublishStatus)
	if err != nil || place.File != "" {
		return nil, fmt.Errorf("--publish-status is %q; write configmap:NAMESPACE/NAME, in lower case",
			cfg.PublishStatus)
	}
	if journals, _ := journal.ParseLocation(cfg.Journal); journals == place {
		return nil, errors.New("--publish-status names the ConfigMap that --journal may fill; " +
			"give the status one of its own")
	}
	pod, _ := os.Hostname() // without it, the label is empty
	statusMap, err := kube.NewStatusMap(cfg.Kubeconfig, place.Namespace, place.Name, pod)
	if err != nil {
		s.Log.Warn("the status is not published", "error", err)
		return func() {}, nil
	}
	p := &publisher{to: statusMap, log: s.Log, metrics: s.Metrics, dump: func() status.Dump {
		return s.Provider.Dump(status.DumpFilter{Summary: true})
	}}
	return p.start(), nil
}

// vitalsOf returns a cheap reading of the metrics that move when the status does, and stand still in an idle sync.
func vitalsOf(m *metrics.Metrics) func() []float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.Problems, m.Zones, m.Wanted, m.HeldDeletes, m.Unconfirmed, m.Changes)
	return func() (values []float64) {
		families, _ := registry.Gather() // fails only if metrics are declared wrongly
		for _, family := range families {
			for _, metric := range family.GetMetric() {
				values = append(values, metric.GetGauge().GetValue()+metric.GetCounter().GetValue())
			}
		}
		return values
	}
}

// statusMap is a [kube.StatusMap].
type statusMap interface {
	Publish(context.Context, kube.Status) error
	Shows(context.Context, kube.Status) (bool, error)
	PublishLast(context.Context, kube.Status) error
}

// publisher works on a goroutine of its own, which nothing waits for but a shutdown.
type publisher struct {
	to      statusMap
	log     *slog.Logger
	metrics *metrics.Metrics
	dump    func() status.Dump

	vitals           func() []float64
	current          summary
	seen             []float64 // the vitals before the last dump
	dumped, restedAt time.Time

	verifyAt time.Time
	failure  string // of the last request
}

func (p *publisher) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopping, stopped := make(chan struct{}), make(chan struct{})
	p.vitals = vitalsOf(p.metrics)
	go func() {
		defer close(stopped)
		for {
			p.step(ctx)
			select {
			case <-time.After(publishTick):
			case <-stopping: // a write in flight has ended, and so cannot land after this one
				p.note(p.to.PublishLast(ctx, stoppedStatus()))
				return
			}
		}
	}()
	return func() {
		defer cancel()
		close(stopping)
		select {
		case <-stopped:
		case <-time.After(farewellTime):
		}
	}
}

func (p *publisher) step(ctx context.Context) {
	changed := p.refresh()
	if due := !time.Now().Before(p.verifyAt); !due && (!changed || p.failure != "") {
		return
	}
	var shown bool
	var err error
	if !changed {
		shown, err = p.to.Shows(ctx, p.current.Status)
	}
	if !shown && err == nil {
		err = p.to.Publish(ctx, p.current.Status)
	}
	p.verifyAt = time.Now().Add(verifyEvery)
	p.note(err)
}

// refresh takes a dump if one is due, and reports whether the status has changed.
func (p *publisher) refresh() bool {
	now, vitals := time.Now(), p.vitals()
	moved := !slices.Equal(vitals, p.seen) || p.current.Labels["state"] == stateStarting
	if now.Sub(p.dumped) < dumpEvery && (!moved || now.Before(p.restedAt)) {
		return false
	}
	next := summarize(p.dump())
	p.seen = vitals
	p.dumped = now
	p.restedAt = now.Add(dumpRest * time.Since(now))
	if next.digest == p.current.digest {
		return false
	}
	p.current = next
	return true
}

// note logs each failure once, and its end.
func (p *publisher) note(err error) {
	switch {
	case err != nil && err.Error() != p.failure:
		p.failure = err.Error()
		p.log.Warn("the published status is missing or out of date; DNS is not affected", "error", err)
	case err == nil && p.failure != "":
		p.failure = ""
		p.log.Info("the status is published again")
	}
}
