package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

const turnOff = "set --controller-pod=off, and give the sidecar the controller's flags yourself"

// ErrNoController is returned by [Inherit] for a pod in which external-dns does not run.
var ErrNoController = errors.New("no container runs external-dns")

// ParseControllerPod reads --controller-pod. The name is empty for our own pod.
func ParseControllerPod(typed string) (name types.NamespacedName, on bool, err error) {
	text := strings.ToLower(typed)
	if text == "" || isOff(text) {
		return name, text == "", nil
	}
	namespace, pod, _ := strings.Cut(text, "/")
	name = types.NamespacedName{Namespace: strings.TrimSpace(namespace), Name: strings.TrimSpace(pod)}
	if len(validation.IsDNS1123Label(name.Namespace))+len(validation.IsDNS1123Subdomain(name.Name)) > 0 {
		return name, false, fmt.Errorf("--controller-pod is %q; write NAMESPACE/NAME, or off", typed)
	}
	return name, true, nil
}

// isOff allows for YAML, which reads a bare off as false.
func isOff(word string) bool { return word == "off" || word == "false" || word == "none" }

// Inheritance is what was taken from the controller.
type Inheritance struct {
	// Flags has the names of the flags.
	Flags []string
	// Unread says what could not be looked at, if anything.
	Unread string
}

// controllerDefaults has the defaults of external-dns, v0.21 to v0.24 alike, that the sidecar lacks and must share.
var controllerDefaults = map[string][]string{
	"txt-owner-id": {"default"}, "managed-record-types": {"A", "AAAA", "CNAME"}, "interval": {"1m"},
}

// neverInherited has the flags that are in use before the pod is read.
var neverInherited = []string{"controller-pod", "listen-address", "health-address"}

// onlyForReports has the flags that change no record, so that a value which cannot be seen is passed over.
var onlyForReports = []string{"interval", "events-emit"}

// heir is a parsed command line that is being completed from a pod.
type heir struct {
	flags map[string]*kong.Flag
	// typed has the flags on the command line, and own also those that have a variable.
	typed, own map[string]bool
	serves     bool
	controller *container
}

// Inherit gives each flag of the chosen command that was not given the value that it has in the pod's controller.
func Inherit(ctx *kong.Context, pod *corev1.Pod, serves bool) (Inheritance, error) {
	controller, sidecar, err := findContainers(pod)
	if err != nil {
		return Inheritance{}, err
	}
	if controller == nil {
		return Inheritance{}, ErrNoController
	}
	h := newHeir(ctx, controller, serves)
	if err := h.takeArguments(sidecar); err != nil {
		return Inheritance{}, err
	}
	unread, err := h.checkVisible(sidecar)
	if err != nil {
		return Inheritance{}, err
	}
	got := Inheritance{Unread: unread}
	var errs []error
	for _, flag := range ctx.Flags() {
		values := h.due(flag.Name, unread == "")
		if len(values) > 0 {
			got.Flags = append(got.Flags, flag.Name)
			errs = append(errs, set(flag, values, "the controller's"))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return Inheritance{}, err
	}
	return got, Tidy(ctx)
}

func newHeir(ctx *kong.Context, controller *container, serves bool) *heir {
	h := &heir{
		flags: map[string]*kong.Flag{}, typed: map[string]bool{}, own: map[string]bool{},
		serves: serves, controller: controller,
	}
	for _, step := range ctx.Path {
		if step.Flag != nil {
			h.typed[step.Flag.Name] = true
		}
	}
	for _, flag := range ctx.Flags() {
		if slices.Contains(flag.Envs, variableOf(flag.Name)) { // the others belong to one run of a command
			h.flags[flag.Name] = flag
			h.own[flag.Name] = h.typed[flag.Name] || os.Getenv(variableOf(flag.Name)) != ""
		}
	}
	return h
}

// takeArguments gives a command the sidecar's arguments. kubectl exec has given it only the sidecar's variables.
func (h *heir) takeArguments(sidecar *container) error {
	if h.serves {
		return nil
	}
	sidecar.expandWords(os.LookupEnv)
	var errs []error
	for name, flag := range h.flags {
		values := sidecar.arguments(name, flag.IsBool())
		if len(values) > 0 && !h.typed[name] {
			h.own[name] = true
			errs = append(errs, set(flag, values, "the sidecar's"))
		}
	}
	return errors.Join(errs...)
}

// checkVisible refuses a controller that may get any flag from outside its spec. A Secret mostly holds
// credentials, so that is only reported. No default is then assumed, and so the owner id must be in sight.
func (h *heir) checkVisible(sidecar *container) (unread string, err error) {
	word, found := h.controller.opaqueWord()
	if found {
		return "", fmt.Errorf("%q in the controller's command may stand for any flag; "+
			"write each as an argument like --NAME=VALUE, or %s", word, turnOff)
	}
	var secrets []string
	for _, source := range h.controller.unsharedSources(sidecar) {
		if source.ConfigMapRef != nil {
			return "", fmt.Errorf("the controller's envFrom ConfigMap %q may set any flag; "+
				"give the sidecar the same envFrom, or %s", source.ConfigMapRef.Name, turnOff)
		}
		secrets = append(secrets, source.SecretRef.Name)
	}
	if len(secrets) == 0 {
		return "", nil
	}
	return fmt.Sprintf("the controller's envFrom Secret %s is not read; "+
		"if it sets a flag, give the sidecar the same envFrom", strings.Join(secrets, ", ")), nil
}

// due returns the values that a flag inherits, if any.
func (h *heir) due(name string, withDefaults bool) []string {
	flag := h.flags[name]
	if flag == nil || slices.Contains(neverInherited, name) {
		return nil
	}
	values := h.controller.values(name, flag.IsBool())
	switch {
	case name == "dry-run" && h.controllerHas(name) && (h.serves || !h.typed[name]):
		return values
	case h.own[name]:
		return nil
	case strings.HasPrefix(name, "regex-domain-") && (h.own["domain-filter"] || h.own["exclude-domains"]):
		return nil // it would override the sidecar's own lists
	case len(values) == 0 && withDefaults:
		return controllerDefaults[name]
	case slices.Contains(onlyForReports, name):
		return keep(values, func(value string) bool { return !strings.Contains(value, unseen) })
	case strings.HasSuffix(name, "-record-types"):
		// The controller matches a type letter for letter, and passes over anything else.
		lines := strings.FieldsFunc(strings.Join(values, "\n"), func(r rune) bool { return r == '\r' || r == '\n' })
		return keep(lines, func(line string) bool { return isRecordType(line) || strings.Contains(line, unseen) })
	case name == "annotation-prefix" && len(values) > 0 && h.controllerHas("enable-legacy-annotation-prefix"):
		return append(values, "external-dns.alpha.kubernetes.io/")
	}
	return values
}

// controllerHas reports whether one of the controller's switches is seen to be on.
func (h *heir) controllerHas(name string) bool {
	return slices.ContainsFunc(h.controller.values(name, true), func(value string) bool {
		on, _ := strconv.ParseBool(value)
		return on
	})
}

// set replaces the value of a flag.
func set(flag *kong.Flag, values []string, whose string) error {
	flag.Target.SetZero()
	for _, value := range values {
		if strings.Contains(value, unseen) {
			return fmt.Errorf("%s --%s comes from a valueFrom or a $(VARIABLE) that the pod's spec does not show; "+
				"give the sidecar %s too",
				whose, flag.Name, variableOf(flag.Name))
		}
		if on, err := strconv.ParseBool(value); flag.IsBool() && err == nil {
			value = strconv.FormatBool(on) // external-dns knows more spellings than kong
		}
		if err := flag.Parse(kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: value}),
			flag.Target); err != nil {
			return fmt.Errorf("%s %w", whose, err)
		}
	}
	return nil
}

// InheritFromCommand is [Inherit] for a controller that is run with these arguments, and our own variables.
func InheritFromCommand(ctx *kong.Context, args []string) (Inheritance, error) {
	controller := corev1.Container{Name: "external-dns"}
	for _, arg := range args {
		if strings.HasPrefix(arg, "@") {
			return Inheritance{}, fmt.Errorf("%q may stand for any flag; write each as an argument like --NAME=VALUE", arg)
		}
		controller.Args = append(controller.Args, strings.ReplaceAll(arg, "$", "$$")) // no kubelet expands these
	}
	return Inherit(ctx, &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{controller}}}, true)
}
