{{/*
Every template starts by including this. It replaces .Values with a completed copy, and adds .State:

  official    whether the release keeps the official chart's names, and reads values as that chart does
  live        the release's Deployment, if Helm can see one (_live.tpl)
  version     the controller's version (_version.tpl)
  flags       files/flags.yaml
  arguments   the items of extraArgs that are the controller's (_arguments.tpl)
  settings    the value of each flag in `flags` (_settings.tpl)
  prefixes    the annotation prefixes that both containers read, by precedence
  job         the command to run, if there is one (_job.tpl)
*/}}
{{- define "route53.resolve" -}}
{{- if not .State }}
  {{- $_ := set . "Values" (omit (deepCopy .Values)) }}
  {{- $_ := set . "State" (dict "flags" (.Files.Get "files/flags.yaml" | fromYaml)) }}
  {{- include "route53.completeValues" . }}
  {{- include "route53.findLive" . }}
  {{- include "route53.chooseVersion" . }}
  {{- include "route53.readExtraArgs" . }}
  {{- include "route53.readSettings" . }}
  {{- if .State.official }}{{ include "route53.readAsOfficial" . }}{{ end }}
  {{- include "route53.choosePrefixes" . }}
  {{- include "route53.validate" . }}
  {{- include "route53.readJob" . }}
{{- end }}
{{- end }}

{{/* Helm drops the default of a value that is null, and --reuse-values lacks those added since the last upgrade. */}}
{{- define "route53.completeValues" -}}
{{- $v := .Values }}
{{- if kindIs "string" $v.provider }}
  {{- fail (printf "provider is a string, which leaves no place for the sidecar's image: write provider: {name: %s}" $v.provider) }}
{{- end }}
{{- if not (or (hasKey $v "dryRun") (hasKey $v "adopt")) }}
  {{- fail "--reuse-values keeps the former chart's defaults in place of this chart's: use --reset-then-reuse-values, or pass the release's values file" }}
{{- end }}
{{- if kindIs "invalid" $v.dryRun }}
  {{- fail "dryRun is null: set it to true or false" }}
{{- end }}
{{- include "route53.fill" (list $v (dict
  "registry" "txt"
  "kubeEvents" true
  "replicaCount" 1
  "terminationGracePeriodSeconds" 45
  "automountServiceAccountToken" true
  "txtEncryption" (dict "secretKey" "aes-key")
  "image" (dict "repository" "registry.k8s.io/external-dns/external-dns" "pullPolicy" "IfNotPresent")
  "provider" (dict "name" "webhook" "webhook" (dict "image" (dict "pullPolicy" "IfNotPresent") "service" (dict "port" 8080) "serviceMonitor" dict))
  "serviceAccount" (dict "create" true)
  "rbac" (dict "create" true)
  "service" (dict "enabled" true "port" 7979)
  "journal" (dict "enabled" true)
  "publishStatus" (dict "enabled" true)
  "aws" dict "deletionGuard" dict "deploymentStrategy" dict "global" dict "job" dict "preflight" dict
  "prometheusRule" dict "secretConfiguration" dict "serviceMonitor" dict)) }}
{{- $_ := set $v.provider "name" (tpl $v.provider.name .) }}
{{- include "route53.refuseFormerDefaults" $v }}
{{- include "route53.readGuardBy" $v.deletionGuard }}
{{- /* YAML reads a bare off as false. A list of no namespaces is off too. */}}
{{- if kindIs "bool" $v.takeOverAnnotation }}
  {{- $_ := set $v "takeOverAnnotation" (ternary "all" "off" $v.takeOverAnnotation) }}
{{- else if kindIs "slice" $v.takeOverAnnotation }}
  {{- $_ := set $v "takeOverAnnotation" (join "," $v.takeOverAnnotation | default "off") }}
{{- end }}
{{- range compact (list $v.resources $v.provider.webhook.resources) }}{{ include "route53.capRequests" . }}{{ end }}
{{- end }}

{{/*
Takes the values. --reuse-values hands a template the former chart's defaults just as if the user had set them, so
neither keeping nor replacing them would be right. No chart since 0.3.0 lacks defaultsSince, or has an empty `by`.
In a subchart, only the second shows.
*/}}
{{- define "route53.refuseFormerDefaults" -}}
{{- $former := list }}
{{- $emptyBy := eq (toJson .deletionGuard.by) "[]" }}
{{- if or $emptyBy (not .defaultsSince) }}
  {{- if eq (toString .takeOverAnnotation) "all" }}{{ $former = append $former "takeOverAnnotation: all" }}{{ end }}
  {{- if eq (toString .deletionGuard.window) "0s" }}{{ $former = append $former "deletionGuard.window: 0s" }}{{ end }}
  {{- if $emptyBy }}{{ $former = append $former "deletionGuard.by: []" }}{{ end }}
{{- end }}
{{- with $former }}
  {{- fail (print "the values have defaults of the chart 0.2.0 that have changed (" (join ", " .) "): "
    "in place of --reuse-values use --reset-then-reuse-values, which keeps what you have set yourself; "
    "in a values file remove those that you do not mean, and write an empty deletionGuard.by as none") }}
{{- end }}
{{- end }}

{{/* Takes deletionGuard, and makes `by` a list of words. */}}
{{- define "route53.readGuardBy" -}}
{{- if not (kindIs "invalid" .by) }}
  {{- $words := regexFindAll `[^\s,]+` (include "route53.text" .by | lower) -1 }}
  {{- /* YAML reads a bare off as false. */}}
  {{- if has (join "," $words) (list "none" "off" "false") }}
    {{- $words = list "none" }}
  {{- else if or (not $words) (without $words "zone" "namespace") }}
    {{- fail (printf "deletionGuard.by is %s: set it to zone, namespace, both, or none" (toJson .by)) }}
  {{- end }}
  {{- $_ := set . "by" $words }}
{{- end }}
{{- end }}

{{/* Takes resources. A limit that is set alone may lie below our default request, which Kubernetes refuses. */}}
{{- define "route53.capRequests" -}}
{{- $requests := .requests | default dict }}
{{- range $name, $limit := pick (.limits | default dict) "cpu" "memory" }}
  {{- if and $limit (gt (include "route53.quantity" (get $requests $name) | float64) (include "route53.quantity" $limit | float64)) }}
    {{- $_ := set $requests $name $limit }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes a Kubernetes quantity, and gives it as a plain number. */}}
{{- define "route53.quantity" -}}
{{- $units := dict "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[A-Za-z]+$" (toString .) }}
{{- mulf (toString . | trimSuffix $unit | float64) (get $units $unit | default 1) }}
{{- end }}

{{/* Takes a map and defaults, and sets what is missing or null. Unlike merge, it keeps false and 0. */}}
{{- define "route53.fill" -}}
{{- $map := first . }}
{{- range $key, $default := last . }}
  {{- if kindIs "invalid" (index $map $key) }}
    {{- $_ := set $map $key $default }}
  {{- else if kindIs "map" $default }}
    {{- include "route53.fill" (list (index $map $key) $default) }}
  {{- end }}
{{- end }}
{{- end }}
