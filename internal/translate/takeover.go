package translate

import (
	"strings"

	"sigs.k8s.io/external-dns/endpoint"
)

// limitTakeOver removes the take-over setting of an endpoint whose namespace may not have one, and reports
// whether it did. The controller sets the label that names the object, whatever the object says.
func (t *Translator) limitTakeOver(ep *endpoint.Endpoint, s settings) bool {
	if t.opts.TakeOverNamespaces == nil || s[propTakeOverFrom] == "" {
		return false
	}
	parts := strings.Split(ep.Labels[endpoint.ResourceLabelKey], "/")
	if len(parts) == 3 && t.opts.TakeOverNamespaces[parts[1]] {
		return false
	}
	delete(s, propTakeOverFrom)
	return true
}
