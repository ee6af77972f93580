{{/* Refuses values that would install but misbehave. values.schema.json checks names and types. */}}
{{- define "route53.validate" -}}
{{- include "route53.validateProvider" . }}
{{- include "route53.validateFlags" . }}
{{- include "route53.validateLive" . }}
{{- include "route53.validateSettings" . }}
{{- include "route53.validateVersion" . }}
{{- include "route53.validateObjects" . }}
{{- include "route53.validateJournal" . }}
{{- include "route53.validateStatus" . }}
{{- include "route53.validateNewlyRead" . }}
{{- end }}

{{/* Ends a refusal that would not apply to a release of the official chart. */}}
{{- define "route53.ifOfficial" -}}
{{ if not (or .State.official .State.live) }}; if these values are from a release of the official chart, set fromOfficialChart to true instead{{ end }}
{{- end }}

{{- define "route53.validateProvider" -}}
{{- $v := .Values }}
{{- if not (has $v.provider.name (list "aws" "webhook")) }}
  {{- fail (printf "provider.name is %q, and this chart manages only Route 53: set it to aws or webhook, or use the official chart" $v.provider.name) }}
{{- end }}
{{- if eq $v.registry "aws-sd" }}
  {{- fail "registry aws-sd is for Cloud Map, and this chart manages only Route 53: set registry to txt, or use the official chart" }}
{{- end }}
{{- if not $v.provider.webhook.image.repository }}
  {{- fail "provider.webhook.image.repository is required: this copy of the chart names no image, so build and push one (see docs/install.md)" }}
{{- end }}
{{- range $key, $value := pick $v.provider.webhook "limits" "requests" }}
  {{- if $value }}{{ fail (printf "provider.webhook.%s has no effect: set provider.webhook.resources.%s" $key $key) }}{{ end }}
{{- end }}
{{- end }}

{{- define "route53.validateSettings" -}}
{{- $v := .Values }}
{{- $s := .State.settings }}
{{- $owner := get $s "txt-owner-id" }}
{{- if not $owner }}
  {{- fail (print "txtOwnerId is required: set it to a name for this installation, or when migrating to the --txt-owner-id in use" (include "route53.ifOfficial" .)) }}
{{- end }}
{{- if not $s.policy }}
  {{- fail (print "policy is required: set it to sync, upsert-only or create-only" (include "route53.ifOfficial" .)) }}
{{- end }}
{{- /* The automatic cluster id governs deletes alone: it names no weighted member and no health check. */}}
{{- $weighted := ne (get $s "cluster-weight" | toString) "" }}
{{- $checked := or (get $s "cluster-health-check") (get $s "health-check-annotation-limit" | int) }}
{{- if and (eq $owner "default") (eq $v.registry "txt") (or $weighted $checked) (not (get $s "cluster-id")) }}
  {{- fail "weights and health checks carry the owner id, which is \"default\" in every installation that sets no txtOwnerId: keep it, since your claims name it, and set clusterId to a name that no other cluster has" }}
{{- end }}
{{- if and (get $s "txt-prefix") (get $s "txt-suffix") }}
  {{- fail "txtPrefix and txtSuffix exclude each other: set only one" }}
{{- end }}
{{- if and (get $s "txt-encrypt-enabled") (not $v.txtEncryption.secretName) (not (get $s "txt-encrypt-aes-key")) }}
  {{- fail "txtEncryption.enabled needs a key: set txtEncryption.secretName" }}
{{- end }}
{{- if and $v.txtEncryption.secretName (get $s "txt-encrypt-aes-key") }}
  {{- fail "extraArgs or env gives --txt-encrypt-aes-key, and so does txtEncryption.secretName: keep one of the two" }}
{{- end }}
{{- if and $v.sourceNamespace (not $v.namespaced) }}
  {{- fail "sourceNamespace has no effect alone: remove it, or set namespaced to true to read no other namespace" }}
{{- end }}
{{- if and (kindIs "string" $v.clusterWeight) (or (not (regexMatch `^[0-9]*$` $v.clusterWeight)) (gt (atoi $v.clusterWeight) 255)) }}
  {{- fail (printf "clusterWeight is %q: set it to a whole number from 0 to 255, or leave it empty" $v.clusterWeight) }}
{{- end }}
{{- end }}

{{- define "route53.validateObjects" -}}
{{- $v := .Values }}
{{- if and (not $v.serviceAccount.create) (not $v.serviceAccount.name) }}
  {{- fail "serviceAccount.create is false: set serviceAccount.name to the account to use" }}
{{- end }}
{{- if and $v.nativeSidecar (semverCompare "<1.29.0-0" .Capabilities.KubeVersion.Version) }}
  {{- fail (printf "Kubernetes %s has no native sidecars: set nativeSidecar to false, or give helm template the cluster's --kube-version" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- if or (ne ($v.deploymentStrategy.type | default "Recreate") "Recreate") $v.deploymentStrategy.rollingUpdate }}
  {{- fail "a rolling update would run two writers at once: set deploymentStrategy.type to Recreate and remove deploymentStrategy.rollingUpdate; if the release rolls now, also give Helm 4 --server-side=false, without which Kubernetes refuses that change" }}
{{- end }}
{{- range concat ($v.initContainers | default list) ($v.extraContainers | default list) }}
  {{- if has .name (list "webhook" "external-dns" "wait-for-zones") }}
    {{- fail (printf "initContainers or extraContainers has a container named %s, as the chart does: rename or remove it" .name) }}
  {{- end }}
{{- end }}
{{- if and $v.service.enabled (eq (int $v.service.port) (int $v.provider.webhook.service.port)) }}
  {{- fail (printf "service.port and provider.webhook.service.port are both %d: set the latter to another port" (int $v.service.port)) }}
{{- end }}
{{- if and $v.serviceMonitor.enabled (not $v.service.enabled) }}
  {{- fail "a ServiceMonitor finds the pod through its Service: set service.enabled to true, or serviceMonitor.enabled to false" }}
{{- end }}
{{- if and $v.prometheusRule.enabled (not $v.serviceMonitor.enabled) (not $v.prometheusRule.selector) }}
  {{- fail "the alerts need metrics: set serviceMonitor.enabled, or set prometheusRule.selector to the labels that your own scrape gives them" }}
{{- end }}
{{- end }}

{{- define "route53.validateJournal" -}}
{{- $webhook := .Values.provider.webhook }}
{{- $location := include "route53.journal" . }}
{{- if hasKey (include "route53.flagValues" (list $webhook.args $webhook.env) | fromJson) "journal" }}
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

{{- define "route53.validateStatus" -}}
{{- $webhook := .Values.provider.webhook }}
{{- $location := include "route53.statusLocation" . }}
{{- if hasKey (include "route53.flagValues" (list $webhook.args $webhook.env) | fromJson) "publish-status" }}
  {{- fail "provider.webhook.args or env gives --publish-status, to which the chart would grant no rights: remove it and set publishStatus.location" }}
{{- end }}
{{- $label := "[a-z0-9]([a-z0-9-]*[a-z0-9])?" }}
{{- if and $location (not (regexMatch (printf `^configmap:%s/%s(\.%s)*$` $label $label $label) $location)) }}
  {{- fail (printf "publishStatus.location is %q: write configmap:NAMESPACE/NAME in lower case, or set publishStatus.enabled to false" $location) }}
{{- end }}
{{- if and $location (eq $location (include "route53.journal" .)) }}
  {{- fail "publishStatus.location is the journal's ConfigMap, which the journal may fill: choose another" }}
{{- end }}
{{- end }}

{{/*
A flag given to one container alone is the mistake that this chart exists to
prevent. It sets both, so the sidecar inherits nothing from the controller's
arguments. readAsOfficial has moved those that it can.
*/}}
{{- define "route53.validateFlags" -}}
{{- $v := .Values }}
{{- $hint := include "route53.ifOfficial" . }}
{{- $dynamodb := eq $v.registry "dynamodb" }}
{{- $rows := merge (dict
  "enable-legacy-annotation-prefix" (dict "value" "enableLegacyAnnotationPrefix" "to" "both")
  "provider" (dict "value" "provider.name")) .State.flags }}

{{- $args := list }}
{{- range .State.arguments }}{{ $args = concat $args .args }}{{ end }}
{{- $asArgument := include "route53.flagValues" (list $args list) | fromJson }}
{{- range $flag, $_ := include "route53.flagValues" (list $args $v.env) | fromJson }}
  {{- $row := index $rows $flag | default dict }}
  {{- $instead := $row.value | default $row.instead }}
  {{- if hasPrefix "aws-" $flag }}
    {{- if not $dynamodb }}
      {{- fail (printf "extraArgs or env gives --%s to the controller, which does not call AWS: remove it, and set %s%s" $flag ($instead | default "it in provider.webhook.args if the sidecar has it") $hint) }}
    {{- end }}
  {{- else if not (or (hasKey $asArgument $flag) $row.to (has $flag (list "migrate-from-txt-owner" "zone-id-filter" "provider"))) }}
    {{- /* The controller ignores a variable for a flag that it lacks, as when both containers share one list. */}}
  {{- else if $instead }}
    {{- fail (printf "extraArgs or env gives --%s to the controller alone: remove it and set %s%s" $flag $instead $hint) }}
  {{- else if and (hasKey $rows $flag) (not $row.to) }}
    {{- fail (printf "extraArgs or env gives the sidecar's --%s to the controller: move it to provider.webhook.args" $flag) }}
  {{- end }}
{{- end }}
{{- range .State.arguments }}
  {{- if eq .flag "webhook-provider-url" }}
    {{- fail (print "extraArgs gives --webhook-provider-url, which the chart points at its own sidecar: remove it" $hint) }}
  {{- end }}
{{- end }}
{{- range $v.env }}
  {{- if and (hasPrefix "AWS_" .name) (not $dynamodb) (not $.State.official) }}
    {{- fail (printf "env gives %s to the controller, which does not call AWS: move it to provider.webhook.env%s" .name $hint) }}
  {{- end }}
{{- end }}
{{- range $flag, $_ := include "route53.flagValues" (list $v.provider.webhook.args $v.provider.webhook.env) | fromJson }}
  {{- $row := index $rows $flag | default dict }}
  {{- if eq (get $row "to") "both" }}
    {{- fail (printf "provider.webhook.args or env gives --%s to the sidecar alone: remove it and set %s" $flag ($row.value | default $row.instead)) }}
  {{- end }}
{{- end }}
{{- end }}
