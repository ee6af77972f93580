{{/* Refuses values that would install but misbehave. values.schema.json checks names and types. */}}
{{- define "route53.validate" -}}
{{- $v := .Values }}
{{- if not $v.txtOwnerId }}
  {{- fail "txtOwnerId is required: set it to a name for this installation, or when migrating to the --txt-owner-id in use" }}
{{- end }}
{{- if not $v.policy }}
  {{- fail "policy is required: set it to sync, upsert-only or create-only" }}
{{- end }}
{{- if not $v.provider.webhook.image.repository }}
  {{- fail "provider.webhook.image.repository is required: no image is published, so build and push one (see docs/install.md)" }}
{{- end }}
{{- if and (eq $v.txtOwnerId "default") (eq $v.registry "txt") (not $v.clusterId) }}
  {{- fail "txtOwnerId \"default\" is shared by every installation that sets none: set clusterId as well" }}
{{- end }}
{{- if and $v.txtPrefix $v.txtSuffix }}
  {{- fail "txtPrefix and txtSuffix exclude each other: set only one" }}
{{- end }}
{{- if and $v.txtEncryption.enabled (not $v.txtEncryption.secretName) }}
  {{- fail "txtEncryption.enabled needs a key: set txtEncryption.secretName" }}
{{- end }}
{{- if and $v.sourceNamespace (not $v.namespaced) }}
  {{- fail "sourceNamespace has no effect alone: set namespaced to true" }}
{{- end }}
{{- if and (not $v.serviceAccount.create) (not $v.serviceAccount.name) }}
  {{- fail "serviceAccount.create is false: set serviceAccount.name to the account to use" }}
{{- end }}
{{- if and $v.nativeSidecar (semverCompare "<1.29.0-0" .Capabilities.KubeVersion.Version) }}
  {{- fail (printf "Kubernetes %s has no native sidecars: set nativeSidecar to false, or give helm template the cluster's --kube-version" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- if and (contains " " (include "route53.annotationPrefixes" .)) (semverCompare "<0.24.0" (include "route53.controllerVersion" .)) }}
  {{- fail (printf "the chart reads both annotation prefixes only with controller v0.24 or later, not %s: set annotationPrefix to the one that your objects use" $v.image.tag) }}
{{- end }}
{{- if and $v.prometheusRule.enabled (not $v.serviceMonitor.enabled) (not $v.prometheusRule.selector) }}
  {{- fail "the alerts need metrics: set serviceMonitor.enabled, or set prometheusRule.selector to the labels that your own scrape gives them" }}
{{- end }}
{{- include "route53.validateFlags" . }}
{{- include "route53.validateJournal" . }}
{{- end }}

{{- define "route53.validateJournal" -}}
{{- $webhook := .Values.provider.webhook }}
{{- $location := include "route53.journal" . }}
{{- if has "journal" (include "route53.flagNames" (list $webhook.args $webhook.env) | fromJsonArray) }}
  {{- fail "provider.webhook.args or env gives --journal, to which the chart would grant no rights: remove it and set journal.location" }}
{{- end }}
{{- $label := "[a-z0-9]([a-z0-9-]*[a-z0-9])?" }}
{{- if and $location (not (regexMatch (printf `^(configmap:%s/%s(\.%s)*|file:/.*[^/])$` $label $label $label) $location)) }}
  {{- fail (printf "journal.location is %q: write configmap:NAMESPACE/NAME in lower case or file:/PATH, or set journal.enabled to false" $location) }}
{{- end }}
{{- if hasPrefix "file:" $location }}
  {{- $path := $location | trimPrefix "file:" | clean }}
  {{- $mounted := false }}
  {{- range $webhook.extraVolumeMounts }}
    {{- if and (not .readOnly) (hasPrefix (print (clean .mountPath) "/") $path) }}{{ $mounted = true }}{{ end }}
  {{- end }}
  {{- if not $mounted }}
    {{- fail (printf "journal.location is on no writable volume: mount one at %s, with extraVolumes and provider.webhook.extraVolumeMounts" (dir $path)) }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
A flag given to one container alone is the mistake that this chart exists to
prevent: the controller's --dry-run does not stop the sidecar's writes, and its
--aws-zone-type filters nothing.
*/}}
{{- define "route53.validateFlags" -}}
{{- $v := .Values }}
{{- $shared := dict
  "txt-owner-id" "txtOwnerId"
  "policy" "policy"
  "dry-run" "dryRun"
  "registry" "registry"
  "txt-prefix" "txtPrefix"
  "txt-suffix" "txtSuffix"
  "txt-wildcard-replacement" "txtWildcardReplacement"
  "txt-encrypt-enabled" "txtEncryption.enabled"
  "txt-encrypt-aes-key" "txtEncryption.secretName"
  "domain-filter" "domainFilters"
  "exclude-domains" "excludeDomains"
  "regex-domain-filter" "regexDomainFilter"
  "regex-domain-exclusion" "regexDomainExclusion"
  "namespace" "namespaced and sourceNamespace"
  "annotation-prefix" "annotationPrefix"
  "enable-legacy-annotation-prefix" "enableLegacyAnnotationPrefix" }}
{{- $notForController := merge (dict
  "migrate-from-txt-owner" "takeOverFrom"
  "zone-id-filter" "aws.zoneIds"
  "provider" "provider.name"
  "interval" "interval"
  "log-level" "logLevel"
  "log-format" "logFormat") $shared }}
{{- $dynamodb := eq $v.registry "dynamodb" }}

{{- range $flag := include "route53.flagNames" (list (include "route53.extraArgs" . | fromJsonArray) $v.env) | fromJsonArray }}
  {{- with get $notForController $flag }}
    {{- fail (printf "extraArgs or env gives --%s to the controller alone: remove it and set %s" $flag .) }}
  {{- end }}
  {{- if and (hasPrefix "aws-" $flag) (not $dynamodb) }}
    {{- fail (printf "extraArgs or env gives --%s to the controller, which does not call AWS: move it to the values under aws, or to provider.webhook.args" $flag) }}
  {{- end }}
{{- end }}
{{- range $v.env }}
  {{- if and (hasPrefix "AWS_" .name) (not $dynamodb) }}
    {{- fail (printf "env gives %s to the controller, which does not call AWS: move it to provider.webhook.env" .name) }}
  {{- end }}
{{- end }}
{{- range $flag := include "route53.flagNames" (list $v.provider.webhook.args $v.provider.webhook.env) | fromJsonArray }}
  {{- with get $shared $flag }}
    {{- fail (printf "provider.webhook.args or env gives --%s to the sidecar alone: remove it and set %s" $flag .) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes a container's arguments and variables, and gives the names of the flags that they set. */}}
{{- define "route53.flagNames" -}}
{{- $names := list }}
{{- range first . }}
  {{- $names = append $names (regexFind `^--[a-z0-9-]+` . | trimPrefix "--" | trimPrefix "no-") }}
{{- end }}
{{- range last . }}
  {{- if hasPrefix "EXTERNAL_DNS_" .name }}
    {{- $names = append $names (.name | trimPrefix "EXTERNAL_DNS_" | lower | replace "_" "-") }}
  {{- end }}
{{- end }}
{{- toJson $names }}
{{- end }}
