package config

import (
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
)

// unseen stands in for text that a pod's spec does not show. No argument or variable can hold it.
const unseen = "\x00"

// sidecarName is the sidecar's container in our chart and in the official one.
const sidecarName = "webhook"

// container is a container's command line and variables, as far as its pod's spec shows them.
type container struct {
	corev1.Container
	// words is the command and the arguments, with references expanded.
	words     []string
	variables map[string]string
}

func newContainer(pod *corev1.Pod, spec corev1.Container) *container {
	c := &container{Container: spec, variables: map[string]string{}}
	for _, v := range spec.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			c.variables[v.Name] = expand(v.Value, c.variable)
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
			c.variables[v.Name] = pod.Namespace
		default:
			c.variables[v.Name] = unseen
		}
	}
	c.expandWords(c.variable)
	return c
}

func (c *container) variable(name string) (string, bool) {
	value, ok := c.variables[name]
	return value, ok
}

func (c *container) expandWords(lookup func(string) (string, bool)) {
	c.words = slices.Concat(c.Command, c.Args)
	for i, word := range c.words {
		c.words[i] = expand(word, lookup)
	}
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand does to $(NAME) and $$ what the kubelet does.
func expand(text string, lookup func(string) (string, bool)) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := lookup(match[len("$(") : len(match)-len(")")]); ok {
			return value
		}
		return unseen
	})
}

// arguments returns the values that the command line gives a flag. To external-dns a value in a word
// of its own never starts with a dash, so one flag can be read without knowing the others.
func (c *container) arguments(name string, isSwitch bool) (values []string) {
	for i, word := range c.words {
		value, joined := strings.CutPrefix(word, "--"+name+"=")
		switch {
		case joined:
			values = append(values, value)
		case isSwitch && word == "--"+name:
			values = append(values, "true")
		case isSwitch && word == "--no-"+name:
			values = append(values, "false")
		case word == "--"+name && i+1 < len(c.words):
			values = append(values, c.words[i+1])
		}
	}
	return values
}

// values returns what external-dns takes for a flag: its arguments, or else its variable unless that is empty.
func (c *container) values(name string, isSwitch bool) []string {
	values := c.arguments(name, isSwitch)
	variable := c.variables[variableOf(name)]
	if len(values) == 0 && variable != "" {
		return []string{variable}
	}
	return values
}

func variableOf(flag string) string {
	return EnvPrefix + "_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

var shellOption = regexp.MustCompile(`^-[a-z]*c$`)

// opaqueWord returns, as it was written, a word of the command line that may hold any flag.
func (c *container) opaqueWord() (string, bool) {
	takesValue := map[string]bool{}
	for _, flag := range externaldns.App(externaldns.NewConfig()).Model().Flags {
		takesValue["--"+flag.Name] = !flag.IsBoolFlag()
	}
	for i, word := range c.words {
		name, _, _ := strings.Cut(word, "=")
		isValue := i > 0 && takesValue[c.words[i-1]]
		hidesName := strings.Contains(name, unseen) && !isValue
		if hidesName || strings.HasPrefix(word, "@") || shellOption.MatchString(word) { // external-dns reads flags from @FILE
			return slices.Concat(c.Command, c.Args)[i], true
		}
	}
	return "", false
}

// unsharedSources returns the envFrom entries that may set a flag, and that the sidecar does not have too.
func (c *container) unsharedSources(sidecar *container) []corev1.EnvFromSource {
	return slices.DeleteFunc(slices.Clone(c.EnvFrom), func(source corev1.EnvFromSource) bool {
		maySetFlag := strings.HasPrefix(EnvPrefix+"_", source.Prefix) || strings.HasPrefix(source.Prefix, EnvPrefix+"_")
		same := func(other corev1.EnvFromSource) bool { return reflect.DeepEqual(source, other) }
		return !maySetFlag || slices.ContainsFunc(sidecar.EnvFrom, same)
	})
}

func (c *container) callsWebhook() bool {
	return c.Name != sidecarName && slices.Contains(c.values("provider", false), "webhook")
}

func (c *container) looksLikeController() bool {
	image, _, _ := strings.Cut(strings.ReplaceAll(path.Base(c.Image), "@", ":"), ":")
	return c.Name != sidecarName && (c.Name == "external-dns" || image == "external-dns")
}

// findContainers returns a pod's controller, or nil, and its sidecar, or an empty container.
func findContainers(pod *corev1.Pod) (controller, sidecar *container, err error) {
	var all []*container
	stillRunning := keep(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.RestartPolicy != nil })
	for _, spec := range slices.Concat(pod.Spec.Containers, stillRunning) {
		all = append(all, newContainer(pod, spec))
	}
	controllers := keep(all, (*container).callsWebhook)
	if len(controllers) == 0 {
		controllers = keep(all, (*container).looksLikeController)
	}
	switch {
	case len(controllers) == 0:
		return nil, nil, nil
	case len(controllers) > 1:
		return nil, nil, fmt.Errorf("%q and %q both look like the controller; %s", controllers[0].Name,
			controllers[1].Name, turnOff)
	}
	sidecars := keep(all, func(c *container) bool {
		return c.Name == sidecarName || len(all) == 2 && c != controllers[0]
	})
	return controllers[0], append(sidecars, &container{})[0], nil
}

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}
