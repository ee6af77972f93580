package journal

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseLocation(t *testing.T) {
	configMap := Location{Namespace: "dns", Name: "edns.journal"}
	for text, want := range map[string]Location{
		"configmap:dns/edns.journal":     configMap,
		" ConfigMap: dns/edns.journal\n": configMap,
		"cm://dns/edns.journal":          configMap,
		"file:journal":                   {File: "journal"},
		"FILE:///var/My DNS/a:b":         {File: "/var/My DNS/a:b"},
	} {
		got, err := ParseLocation(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got)
		again, _ := ParseLocation(got.String())
		assert.Equal(t, want, again)
	}
	for text, want := range map[string]string{
		"":                  "write configmap:NAMESPACE/NAME or file:PATH",
		"/var/journal":      "write configmap:NAMESPACE/NAME or file:PATH",
		"secret:dns/a":      "write configmap:NAMESPACE/NAME or file:PATH",
		"file:":             "names no file",
		"file:/var/":        "names no file",
		"file:~/journal":    "write $HOME",
		"configmap:journal": "needs a namespace and a name",
		"configmap:/a":      "needs a namespace and a name",
		"configmap:DNS/a":   "cannot be a namespace",
		"configmap:dns/a/b": "cannot be a ConfigMap's name",
	} {
		_, err := ParseLocation(text)
		assert.ErrorContains(t, err, want, text)
	}
}
