{{/*
The release as it runs. A Deployment's selector cannot change, and one of another name would
be a second writer, so a release keeps the names of the chart that first installed it.
Under helm template, lookup finds nothing, and the values alone decide.
*/}}

{{- define "route53.switchedAnnotation" -}}external-dns-route53-webhook/from-official-chart{{- end }}

{{/*
Sets .State.seesCluster, .State.official and .State.live. The last is empty, or has the Deployment's name, its
selector, the controller's tag and flags, its revision's `job`, and `switching`, if the official chart still renders it.
*/}}
{{- define "route53.findLive" -}}
{{- $stated := .Values.fromOfficialChart }}
{{- $live := dict }}
{{- $strays := list }}
{{- $deployments := lookup "apps/v1" "Deployment" (include "route53.namespace" .) "" }}
{{- $_ := set .State "seesCluster" (not (empty $deployments)) }}
{{- range $deployments.items }}
  {{- $deployment := . }}
  {{- $selector := .spec.selector.matchLabels | default dict }}
  {{- range .spec.template.spec.containers }}
    {{- if and (eq .name "external-dns") (eq (get $selector "app.kubernetes.io/instance") $.Release.Name) }}
      {{- /* This chart has always turned service links off, and the official one cannot. */}}
      {{- $switching := dig "spec" "template" "spec" "enableServiceLinks" true $deployment }}
      {{- $found := dict
        "name" $deployment.metadata.name
        "selector" $selector
        "tag" (regexFind ":.*" (base .image) | trimPrefix ":")
        "flags" (include "route53.flagValues" (list .args .env) | fromJson)
        "job" (get ($deployment.metadata.annotations | default dict) (include "route53.jobAnnotation" $))
        "switching" $switching
        "official" (or $switching (hasKey ($deployment.metadata.annotations | default dict) (include "route53.switchedAnnotation" $))) }}
      {{- $official := kindIs "bool" $stated | ternary $stated $found.official }}
      {{- if ne $found.name (include (ternary "route53.officialFullname" "route53.ownFullname" $official) $) }}
        {{- if and $switching $official (has "aws" ($found.flags.provider | default list)) }}{{ $strays = append $strays $found.name }}{{ end }}
      {{- else if or (not $live) $live.switching }}
        {{- $live = $found }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if and $strays (not $live) }}
  {{- fail (printf "this release's Deployment is %s, and these values would start another beside it: keep the release's nameOverride and fullnameOverride, or set fromOfficialChart to false if both are to run" (first $strays)) }}
{{- end }}
{{- $_ := set .State "live" $live }}
{{- if kindIs "bool" $stated }}
  {{- $_ := set .State "official" $stated }}
{{- else if $live }}
  {{- $_ := set .State "official" $live.official }}
{{- else }}
  {{- $_ := set .State "official" (eq .Values.provider.name "aws") }}
{{- end }}
{{- end }}

{{/* Refuses, before Helm changes any object, an upgrade that would fail half way or change which records are ours. */}}
{{- define "route53.validateLive" -}}
{{- with $live := .State.live }}
  {{- $was := get .selector "app.kubernetes.io/name" }}
  {{- if ne $was (include "route53.name" $) }}
    {{- fail (printf "the Deployment %s selects app.kubernetes.io/name=%s, which cannot change to %s: leave nameOverride as it was, and fromOfficialChart unset" .name $was (include "route53.name" $)) }}
  {{- end }}
  {{- if .switching }}
    {{- $provider := join "" .flags.provider }}
    {{- if not (has $provider (list "aws" "webhook")) }}
      {{- fail (printf "the Deployment %s has --provider=%s, and this chart manages only Route 53: install it as a release of its own" .name $provider) }}
    {{- end }}
    {{- $cnames := regexMatch "^[1tT]" (join "" (index .flags "aws-prefer-cname")) }}
    {{- if and (eq $provider "aws") (ne $cnames (index $.State.settings "aws-prefer-cname" | default false)) }}
      {{- fail (printf "the running controller has --aws-prefer-cname=%t and these values do not, which would replace every load balancer's record: set aws.preferCNAME to %[1]t, and change it in a later upgrade" $cnames) }}
    {{- end }}
    {{- $next := include "route53.flagValues" (list (include "route53.controllerArgs" $ | fromYamlArray) $.Values.env) | fromJson }}
    {{- include "route53.fill" (list .flags (dict "txt-owner-id" (list "default"))) }}
    {{- range $flag := list "txt-owner-id" "txt-prefix" "txt-suffix" "txt-wildcard-replacement" "registry" "source" "namespace"
      "label-filter" "annotation-filter" "ingress-class" "service-type-filter" "gateway-namespace" "fqdn-template" }}
      {{- $before := index $live.flags $flag | default list | compact | uniq | sortAlpha | join "," }}
      {{- $after := index $next $flag | default list | compact | uniq | sortAlpha | join "," }}
      {{- if ne $before $after }}
        {{- fail (printf "the running controller has --%s=%q and these values give %q, which would delete or disown records: switch with the release's own values (helm get values), less any that the official chart ignored, and change them in a later upgrade" $flag $before $after) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
