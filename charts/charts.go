// Package charts gives the sidecar the chart's table of flags, so that it can spell a fix as a value.
package charts

import _ "embed"

// Flags is the table, in YAML.
//
//go:embed external-dns-route53-webhook/files/flags.yaml
var Flags []byte
