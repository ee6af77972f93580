package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/alecthomas/kong"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/kube"
)

type serveCommand struct {
	config.Serve
}

func (cmd *serveCommand) Run(ctx context.Context, parsed *kong.Context, c console) error {
	cfg, log := &cmd.Serve, cmd.Logger(c.Err)
	world := sidecar.World{Log: log, Settings: config.Settings(parsed)}
	world.Settings["version"] = buildVersion()
	objects, kubeErr := kube.New(kube.Config{
		Kubeconfig: cfg.Kubeconfig, Namespaces: cfg.Namespace, AnnotationPrefixes: cfg.AnnotationPrefix,
		CRDAPIVersion: cfg.CRDSourceAPIVersion, CRDKind: cfg.CRDSourceKind, Events: cfg.KubeEvents, Log: log,
	})
	if kubeErr == nil {
		defer objects.Close()
		world.Objects = objects
	} else if !errors.Is(kubeErr, kube.ErrNoCluster) {
		return kubeErr
	}
	s, err := sidecar.New(ctx, cfg, world)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Metrics.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.Metrics.BuildInfo.WithLabelValues(buildVersion()).Set(1)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}

	// The webhook listens first, so that a healthy sidecar never refuses the controller.
	failed := make(chan error, 2)
	webhook, webhookAddress, err := listen(ctx, "listen-address", cfg.ListenAddress, s.Webhook(), log, failed)
	if err != nil {
		return err
	}
	defer shutDown(webhook, cfg.RequestDeadline)
	health, healthAddress, err := listen(ctx, "health-address", cfg.HealthAddress, s.Health(), log, failed)
	if err != nil {
		return err
	}
	defer shutDown(health, time.Second)
	stopPublishing, err := publishStatus(cfg, s)
	if err != nil {
		return err
	}
	defer stopPublishing()

	log.Info("serving", "version", buildVersion(), "listen", webhookAddress.String(), "health", healthAddress.String(),
		"owner", cfg.TXTOwnerID, "cluster", cfg.ClusterID, "policy", cfg.Policy, "dryRun", cfg.DryRun)
	warnOfLimits(log, cfg, webhookAddress, kubeErr)
	s.Store.Start()
	go func() { _ = s.Journal.Check(ctx) }() // a failure is a problem in the status
	select {
	case <-ctx.Done():
		log.Info("stopping once any batch in flight has finished")
	case err = <-failed:
	}
	s.Store.Close()
	return err
}

func listen(ctx context.Context, flag, address string, handler http.Handler, log *slog.Logger, failed chan<- error) (*http.Server, *net.TCPAddr, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot listen; choose another --%s: %w", flag, err)
	}
	// There is no idle timeout: closing a connection just as the controller reuses it would end the controller.
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn)}
	go func() { failed <- server.Serve(listener) }()
	bound, _ := listener.Addr().(*net.TCPAddr)
	return server, bound, nil
}

func shutDown(server *http.Server, patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close() // the process is ending
	}
}

// warnOfLimits says at start-up which guarantees these flags give up.
func warnOfLimits(log *slog.Logger, cfg *config.Serve, address *net.TCPAddr, kubeErr error) {
	const controllerTimeout = 15 * time.Second
	if cfg.Registry != "txt" {
		log.Warn("acting as a plain provider: without TXT claims, the guarantees paired, fenced and no theft are off, "+
			"and so are healing, adoption, take-over and the delete grace", "registry", cfg.Registry)
	}
	if kubeErr != nil {
		log.Warn("aws-* annotations cannot be recovered, because Kubernetes is out of reach; webhook-aws-* annotations work", "reason", kubeErr.Error())
	}
	if !address.IP.IsLoopback() {
		log.Warn("--listen-address is not on loopback, and whoever can reach it can change DNS")
	}
	if cfg.RequestDeadline >= controllerTimeout {
		log.Warn("--request-deadline is not below the controller's default timeout of 15s; raise its --webhook-provider-read-timeout, or a slow sync ends it")
	}
}
