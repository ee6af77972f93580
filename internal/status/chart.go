package status

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/charts"
)

// Spelling is how an operator gives the sidecar its settings.
type Spelling bool

// The spellings.
const (
	AsFlags       Spelling = false
	AsChartValues Spelling = true
)

// chartValue is a row of [charts.Flags].
type chartValue struct{ Value, Instead, Known, Kind string }

var chartValues = sync.OnceValue(func() (byFlag map[string]chartValue) {
	_ = yaml.Unmarshal(charts.Flags, &byFlag) // the tests read it
	return byFlag
})

// flagInText also matches a command and a quoted text, so that the flags in those are passed over.
var flagInText = regexp.MustCompile("`[^`]*`|\"[^\"]*\"|\\B--([a-z][a-z-]+)(?:=([^ ,;]+))?")

// Of returns a reason with its settings in this spelling.
func (s Spelling) Of(reason string) string {
	if s == AsFlags {
		return reason
	}
	return flagInText.ReplaceAllStringFunc(reason, func(text string) string {
		match := flagInText.FindStringSubmatch(text)
		flag, negated := strings.CutPrefix(match[1], "no-")
		row, given := chartValues()[flag], match[2]
		name := cmp.Or(row.Value, row.Instead, row.Known)
		switch {
		case name == "" || strings.Contains(name, " "):
			return text
		case negated:
			name += ": false"
		case row.Kind == "switch":
			name += ": " + cmp.Or(given, "true")
		case given != "" && row.Kind == "list":
			name += ": [" + given + "]"
		case given != "":
			name += ": " + given
		}
		return "`" + name + "`"
	})
}
