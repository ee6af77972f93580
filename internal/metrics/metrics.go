// Package metrics declares every Prometheus metric of the sidecar, in one place.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Prefix starts the name of every metric.
const Prefix = "external_dns_route53_"

// Metrics is one sidecar's metrics and the registry that serves them.
type Metrics struct {
	Registry *prometheus.Registry

	Requests        *prometheus.CounterVec
	Throttles       *prometheus.CounterVec
	WebhookRequests *prometheus.CounterVec
	WebhookDuration *prometheus.HistogramVec
	Changes         *prometheus.CounterVec
	Rewrites        prometheus.Counter
	Refusals        *prometheus.CounterVec
	StaleViews      prometheus.Counter
	Invalidations   *prometheus.CounterVec
	Scans           *prometheus.CounterVec
	Unconfirmed     prometheus.Gauge
	Zones           *prometheus.GaugeVec
	Wanted          *prometheus.GaugeVec
	Problems        *prometheus.GaugeVec
	HeldDeletes     prometheus.Gauge
	DeletedLately   prometheus.Gauge
	HealthChecks    *prometheus.GaugeVec
	LastSuccess     *prometheus.GaugeVec
	BuildInfo       *prometheus.GaugeVec
}

// New registers the metrics in a registry of their own. Label values that are
// known here start at zero, so that rate() and alerts see the first event.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	f := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return f.NewCounterVec(prometheus.CounterOpts{Name: Prefix + name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return f.NewGaugeVec(prometheus.GaugeOpts{Name: Prefix + name, Help: help}, labels)
	}
	m := &Metrics{
		Registry: registry,

		Requests: counter("requests_total",
			"Route 53 requests, by outcome: ok, throttled, busy, rejected, denied or error.", "operation", "outcome"),
		Throttles: counter("throttles_total",
			"Route 53 requests that were throttled, or met another write to the zone.", "operation"),
		WebhookRequests: counter("webhook_requests_total",
			"Requests from the controller, by operation and status code.", "operation", "code"),
		WebhookDuration: f.NewHistogramVec(prometheus.HistogramOpts{
			Name: Prefix + "webhook_request_duration_seconds", Help: "Time taken to answer the controller.",
		}, []string{"operation"}),
		Changes: counter("changes_total",
			"Records written: create, update, delete, hold, release, take-over, adopt, heal or prune.", "action"),
		Rewrites: counter("rewrites_total",
			"Creates of a set that existed, which became an update.").WithLabelValues(),
		Refusals: counter("refusals_total", "Changes that were refused or failed, by cause.", "cause"),
		StaleViews: counter("stale_views_total",
			"Reads of a name that disagreed with a write of ours.").WithLabelValues(),
		Invalidations: counter("invalidations_total", "Names and zones read afresh because of a foreign claim.",
			"scope"),
		Scans:       counter("scans_total", "Full scans of a zone: first, interval, count or foreign.", "reason"),
		Unconfirmed: gauge("unconfirmed_writes", "Written sets that no read has confirmed yet.").WithLabelValues(),
		Zones: gauge("zones",
			"Zones that are ready, loading or unreadable. An account that cannot be listed counts as one.", "state"),
		Wanted: gauge("wanted_records",
			"Wanted records that are ours, absent, unowned or foreign, counted once in each zone.", "state"),
		Problems:    gauge("problems", "Standing problems, by cause.", "cause"),
		HeldDeletes: gauge("held_deletes", "Names whose deletion waits for approval.").WithLabelValues(),
		DeletedLately: gauge("recently_deleted_names",
			"Names that were deleted in the last hour, and have not come back.").WithLabelValues(),
		HealthChecks: gauge("health_checks",
			"Managed health checks of this sidecar: used, or unused and waiting to be deleted.", "state"),
		LastSuccess: gauge("last_success_timestamp_seconds",
			"The last good records, apply or sync, or 0. progress is the last write, or sync that left only standing refusals.", "operation"),
		BuildInfo: gauge("build_info", "Always 1; the label is the version.", "version"),
	}
	for _, operation := range []string{"ListHostedZones", "ListResourceRecordSets", "ChangeResourceRecordSets"} {
		m.Requests.WithLabelValues(operation, "ok")
		m.Throttles.WithLabelValues(operation)
	}
	for _, operation := range []string{"records", "apply", "sync", "progress"} {
		m.LastSuccess.WithLabelValues(operation)
	}
	for _, scope := range []string{"name", "zone"} {
		m.Invalidations.WithLabelValues(scope)
	}
	for _, state := range []string{"ready", "loading", "unreadable"} {
		m.Zones.WithLabelValues(state)
	}
	for _, state := range []string{"ours", "absent", "unowned", "foreign"} {
		m.Wanted.WithLabelValues(state)
	}
	return m
}
