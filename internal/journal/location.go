package journal

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Location is where a journal is kept: in File, or else in the ConfigMap Namespace/Name.
type Location struct{ File, Namespace, Name string }

// ParseLocation reads "configmap:NAMESPACE/NAME" or "file:PATH".
func ParseLocation(text string) (Location, error) {
	text = strings.TrimSpace(text)
	kind, rest, _ := strings.Cut(text, ":")
	rest = strings.TrimSpace(rest)
	switch strings.ToLower(kind) {
	case "file":
		return parseFile(text, rest)
	case "configmap", "configmaps", "cm":
		return parseConfigMap(text, rest)
	}
	return Location{}, fmt.Errorf("%q is no place for a journal; write configmap:NAMESPACE/NAME or file:PATH", text)
}

func parseFile(text, path string) (Location, error) {
	path = strings.TrimPrefix(path, "//") // as in file:///var/lib/journal
	switch {
	case path == "" || strings.HasSuffix(path, "/"):
		return Location{}, fmt.Errorf("%q names no file; write it like file:/var/lib/external-dns/journal", text)
	case strings.HasPrefix(path, "~"):
		return Location{}, fmt.Errorf("the ~ in %q was not expanded by the shell; write $HOME or the full path", text)
	}
	return Location{File: path}, nil
}

func parseConfigMap(text, path string) (Location, error) {
	namespace, name, _ := strings.Cut(strings.TrimPrefix(path, "//"), "/")
	switch {
	case namespace == "" || name == "":
		return Location{}, fmt.Errorf("%q needs a namespace and a name; write configmap:NAMESPACE/NAME", text)
	case len(validation.IsDNS1123Label(namespace)) > 0:
		return Location{}, fmt.Errorf("%q in %q cannot be a namespace; use up to 63 of a-z, 0-9 and -", namespace, text)
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		return Location{}, fmt.Errorf("%q in %q cannot be a ConfigMap's name; use up to 253 of a-z, 0-9, - and dots",
			name, text)
	}
	return Location{Namespace: namespace, Name: name}, nil
}

// String returns the text that ParseLocation reads, or nothing for the zero Location.
func (l Location) String() string {
	switch {
	case l.File != "":
		return "file:" + l.File
	case l.Name != "":
		return "configmap:" + l.Namespace + "/" + l.Name
	}
	return ""
}
