package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/alecthomas/kong"
	"github.com/prometheus/client_golang/prometheus/collectors"
	corev1 "k8s.io/api/core/v1"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

type serveCommand struct {
	config.Serve
}

func (cmd *serveCommand) Run(ctx context.Context, parsed *kong.Context, c console) error {
	listeners := newPorts(cmd.ListenAddress, cmd.HealthAddress, cmd.RequestDeadline)
	defer listeners.shutDown()
	got, err := inPod{cmd.ControllerPod, cmd.Kubeconfig}.inheritBy(parsed, true,
		func(pod *kube.Pod) (*corev1.Pod, error) {
			return awaitPod(ctx, pod, listeners, cmd.Logger(c.Err))
		})
	switch {
	case err != nil && ctx.Err() != nil:
		return nil // told to stop while it waited
	case err != nil:
		return err
	}
	log := cmd.Logger(c.Err)
	if len(got.Flags) > 0 {
		log.Info("took flags from the controller", "flags", got.Flags)
	}
	if got.Unread != "" {
		log.Warn("the controller's flags may be missing", "reason", got.Unread)
	}
	world := sidecar.World{Log: log, Settings: config.Settings(parsed)}
	world.Settings["version"] = buildVersion()
	world.Settings[status.InheritedSetting] = got.Flags
	world.Settings[status.UnreadSetting] = got.Unread
	return withOrigin(serve(ctx, &cmd.Serve, world, listeners), got)
}

// awaitPod reads the controller's pod, until that works or is forbidden.
func awaitPod(ctx context.Context, pod *kube.Pod, listeners *ports, log *slog.Logger) (*corev1.Pod, error) {
	const firstPause, longestPause = 250 * time.Millisecond, 10 * time.Second
	if err := listeners.serveWaiting(ctx, "the controller's pod to be read", log); err != nil {
		return nil, err
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		spec, err := pod.Read(ctx)
		if err == nil || errors.Is(err, kube.ErrPodForbidden) || ctx.Err() != nil {
			return spec, err
		}
		log.Warn("waiting for the controller's flags; check the API server and --controller-pod, or set that to off",
			"error", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// serve runs a sidecar whose flags are complete.
func serve(ctx context.Context, cfg *config.Serve, world sidecar.World, listeners *ports) error {
	log := world.Log
	objects, kubeErr := kube.New(kubeSettings(cfg, log))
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
	s.Metrics.Registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.Metrics.BuildInfo.WithLabelValues(buildVersion()).Set(1)

	defer listeners.shutDown() // before the sidecar closes
	if err := listeners.serve(ctx, s.Webhook(), s.Health(), log); err != nil {
		return err
	}
	stopPublishing, err := publishStatus(cfg, s)
	if err != nil {
		return err
	}
	defer stopPublishing()

	log.Info("serving", "version", buildVersion(), "listen", listeners.webhook.bound.String(),
		"health", listeners.health.bound.String(),
		"owner", cfg.TXTOwnerID, "cluster", cfg.ClusterID, "policy", cfg.Policy, "dryRun", cfg.DryRun)
	warnOfLimits(log, cfg, listeners.webhook.bound, kubeErr)
	s.Start()
	go func() { _ = s.Journal.Check(ctx) }() // a failure is a problem in the status
	select {
	case <-ctx.Done():
		log.Info("stopping once any batch in flight has finished")
	case err = <-listeners.failed:
	}
	s.Store.Close()
	return err
}

func kubeSettings(cfg *config.Serve, log *slog.Logger) kube.Config {
	return kube.Config{
		Kubeconfig: cfg.Kubeconfig, Namespaces: cfg.Namespace, AnnotationPrefixes: cfg.AnnotationPrefix,
		CRDAPIVersion: cfg.CRDSourceAPIVersion, CRDKind: cfg.CRDSourceKind, Events: cfg.KubeEvents, Log: log,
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
		log.Warn("aws-* annotations cannot be recovered, because Kubernetes is out of reach; "+
			"webhook-aws-* annotations work", "reason", kubeErr.Error())
	}
	if !address.IP.IsLoopback() {
		log.Warn("--listen-address is not on loopback, and whoever can reach it can change DNS")
	}
	if cfg.RequestDeadline >= controllerTimeout {
		log.Warn("--request-deadline is not below the controller's default timeout of 15s; " +
			"raise its --webhook-provider-read-timeout, or a slow sync ends it")
	}
}
