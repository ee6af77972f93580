package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
	corev1 "k8s.io/api/core/v1"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
)

// inPod holds the flags with which a command finds the settings of the sidecar's pod.
type inPod struct {
	ControllerPod string `group:"Kubernetes" placeholder:"NAMESPACE/NAME|off" help:"Take the flags that are not given from this pod. By default, the pod that this runs in."`
	Kubeconfig    string `group:"Kubernetes" placeholder:"FILE" help:"Reach Kubernetes through this file. By default, the pod's service account, or for the journal kubectl's file."`
}

// inheritor is a command that embeds [inPod].
type inheritor interface {
	inherit(context.Context, *kong.Context, console) error
}

// inherit completes a command's flags. Unlike the sidecar, a command does not wait for the API server.
func (p inPod) inherit(ctx context.Context, parsed *kong.Context, c console) error {
	got, err := p.inheritBy(parsed, false, func(pod *kube.Pod) (*corev1.Pod, error) { return pod.Read(ctx) })
	if got.Unread != "" {
		_, _ = fmt.Fprintln(c.Err, "webhook: the controller's flags may be missing:", display.Printable(got.Unread))
	}
	return err
}

// inheritBy completes the flags from the controller's pod, if there is one to read.
func (p inPod) inheritBy(
	parsed *kong.Context, serves bool, read func(*kube.Pod) (*corev1.Pod, error),
) (config.Inheritance, error) {
	var nothing config.Inheritance
	pod, err := p.find()
	if pod == nil {
		return nothing, err
	}
	spec, err := read(pod)
	switch {
	case errors.Is(err, kube.ErrPodForbidden):
		return config.Inheritance{Unread: err.Error()}, nil
	case err != nil:
		return nothing, fmt.Errorf("%w\nto go on without the controller's flags, set --controller-pod=off", err)
	}
	got, err := config.Inherit(parsed, spec, serves)
	switch {
	case errors.Is(err, config.ErrNoController) && p.ControllerPod == "":
		if serves { // a command may well run in a Job
			got.Unread = fmt.Sprintf("%v in the pod %s; name the controller's with --controller-pod",
				err, pod.NamespacedName)
		}
		return got, nil
	case err != nil:
		return nothing, fmt.Errorf("cannot take the flags of the pod %s:\n%w", pod.NamespacedName, err)
	}
	return got, nil
}

func (p inPod) find() (*kube.Pod, error) {
	name, on, err := config.ParseControllerPod(p.ControllerPod)
	switch {
	case !on:
		return nil, err
	case name.Name == "":
		return kube.OwnPod(p.Kubeconfig)
	}
	return kube.NamedPod(p.Kubeconfig, name)
}

// withOrigin adds to an error about the flags where they came from, since the sidecar's own may hold no fault.
func withOrigin(err error, got config.Inheritance) error {
	if err != nil && len(got.Flags) > 0 {
		err = fmt.Errorf("%w\nthese flags came from the controller: --%s", err, strings.Join(got.Flags, ", --"))
	}
	if err != nil && got.Unread != "" {
		err = fmt.Errorf("%w\nthe controller's flags may be missing: %s", err, got.Unread)
	}
	return err
}
