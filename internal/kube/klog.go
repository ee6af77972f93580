package kube

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// klogTarget is the newest client's logger. It gets what client-go logs without a context.
var klogTarget atomic.Pointer[slog.Logger]

// klog's logger may only be set while nothing logs, hence here and not in New.
func init() {
	klog.SetSlogLogger(slog.New(debugHandler(func() slog.Handler {
		if log := klogTarget.Load(); log != nil {
			return log.Handler()
		}
		return slog.Default().Handler()
	})))
}

// withKlog sends what client-go logs under ctx to log.
func withKlog(ctx context.Context, log *slog.Logger) context.Context {
	return klog.NewContext(ctx, logr.FromSlogHandler(debugHandler(log.Handler)))
}

// debugHandler passes records on at debug level. It drops verbosity above 4, where client-go
// starts to print requests and their bodies.
type debugHandler func() slog.Handler

func (h debugHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelDebug && h().Enabled(ctx, slog.LevelDebug)
}

func (h debugHandler) Handle(ctx context.Context, r slog.Record) error {
	if !h.Enabled(ctx, r.Level) { // logr does not ask before it logs an error
		return nil
	}
	r.Level = slog.LevelDebug
	return h().Handle(ctx, r)
}

func (h debugHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return debugHandler(func() slog.Handler { return h().WithAttrs(attrs) })
}

func (h debugHandler) WithGroup(name string) slog.Handler {
	return debugHandler(func() slog.Handler { return h().WithGroup(name) })
}
