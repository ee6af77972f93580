{{/*
The settings of the two containers, as maps from a flag's name to its value. The
controller gets its own as arguments. The sidecar gets its own as variables, so
that a subcommand run with kubectl exec sees them too. An empty string, an empty
list and null leave a flag out; 0 and false are values.
*/}}

{{/* What both must agree on. */}}
{{- define "route53.sharedSettings" -}}
{{- $v := .Values -}}
{{ dict
  "txt-owner-id" $v.txtOwnerId
  "policy" $v.policy
  "dry-run" $v.dryRun
  "registry" $v.registry
  "txt-prefix" $v.txtPrefix
  "txt-suffix" $v.txtSuffix
  "txt-wildcard-replacement" $v.txtWildcardReplacement
  "txt-encrypt-enabled" $v.txtEncryption.enabled
  "domain-filter" $v.domainFilters
  "exclude-domains" $v.excludeDomains
  "regex-domain-filter" $v.regexDomainFilter
  "regex-domain-exclusion" $v.regexDomainExclusion
  "namespace" (include "route53.sourceNamespace" .)
  "log-level" $v.logLevel
  "log-format" $v.logFormat
  | toJson }}
{{- end }}

{{/* The annotation prefixes that the controller reads, by precedence, with a space between. */}}
{{- define "route53.annotationPrefixes" -}}
{{- if .Values.annotationPrefix -}}
{{ .Values.annotationPrefix }}
{{- else if semverCompare "<0.22.0" (include "route53.controllerVersion" .) -}}
external-dns.alpha.kubernetes.io/
{{- else -}}
external-dns.kubernetes.io/{{ if .Values.enableLegacyAnnotationPrefix }} external-dns.alpha.kubernetes.io/{{ end }}
{{- end }}
{{- end }}

{{- define "route53.controllerArgs" -}}
{{- $v := .Values }}
{{- $prefixes := include "route53.annotationPrefixes" . | splitList " " }}
{{- $own := dict
  "provider" "webhook"
  "webhook-provider-url" "http://127.0.0.1:8888"
  "source" $v.sources
  "interval" $v.interval
  "events" $v.triggerLoopOnEvent
  "annotation-prefix" (first $prefixes)
  "enable-legacy-annotation-prefix" (gt (len $prefixes) 1)
  "label-filter" $v.labelFilter
  "annotation-filter" $v.annotationFilter
  "ingress-class" $v.ingressClasses
  "service-type-filter" $v.serviceTypeFilter
  "managed-record-types" $v.managedRecordTypes
  "gateway-namespace" $v.gatewayNamespace
  "gateway-listener-sets" $v.enableGatewayListenerSets }}
{{- $args := list }}
{{- range $settings := list (include "route53.sharedSettings" . | fromJson) $own }}
  {{- range $flag, $value := $settings }}
    {{- /* Every switch here is off by default. */}}
    {{- if $value }}
      {{- $args = concat $args (include "route53.flag" (list $flag $value) | fromJsonArray) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- concat $args (include "route53.extraArgs" . | fromJsonArray) | toYaml }}
{{- end }}

{{/* extraArgs as a list, whether it was given as a list or as a map. */}}
{{- define "route53.extraArgs" -}}
{{- $args := list }}
{{- if kindIs "map" .Values.extraArgs }}
  {{- range $flag, $value := .Values.extraArgs }}
    {{- $args = concat $args (include "route53.flag" (list $flag $value) | fromJsonArray) }}
  {{- end }}
{{- else }}
  {{- $args = .Values.extraArgs | default list }}
{{- end }}
{{- toJson $args }}
{{- end }}

{{/* Takes a flag's name and value, and gives the arguments that set it. */}}
{{- define "route53.flag" -}}
{{- $flag := first . }}
{{- $value := last . }}
{{- $args := list }}
{{- if kindIs "invalid" $value }}
  {{- $args = list (print "--" $flag) }}
{{- else if kindIs "bool" $value }}
  {{- $args = list (print (ternary "--" "--no-" $value) $flag) }}
{{- else }}
  {{- range ternary $value (list $value) (kindIs "slice" $value) }}
    {{- $args = append $args (print "--" $flag "=" (include "route53.text" .)) }}
  {{- end }}
{{- end }}
{{- toJson $args }}
{{- end }}

{{/* A value as text. JSON keeps a large number out of exponent form. */}}
{{- define "route53.text" -}}
{{ if kindIs "string" . }}{{ . }}{{ else if kindIs "slice" . }}{{ join "\n" . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}

{{- define "route53.sidecarEnv" -}}
{{- $v := .Values }}
{{- $own := dict
  "annotation-prefix" (include "route53.annotationPrefixes" . | splitList " ")
  "adopt" $v.adopt
  "cluster-id" $v.clusterId
  "take-over-from" $v.takeOverFrom
  "delete-grace" $v.deleteGrace
  "cluster-weight" $v.clusterWeight
  "deletion-guard-names" $v.deletionGuard.names
  "deletion-guard-percent" $v.deletionGuard.percent
  "deletion-guard-window" $v.deletionGuard.window
  "deletion-guard-by" $v.deletionGuard.by
  "approve-deletes" $v.approveDeletes
  "journal" (include "route53.journal" .)
  "zone-rescan-interval" $v.zoneRescanInterval
  "invalidate-on-foreign" $v.invalidateOnForeign
  "kube-events" $v.kubeEvents
  "zone-id-filter" $v.aws.zoneIds
  "aws-profile" $v.aws.profiles
  "aws-assume-role" $v.aws.assumeRole
  "aws-assume-role-external-id" $v.aws.assumeRoleExternalId
  "aws-zone-role" $v.aws.zoneRoles
  "aws-zone-type" $v.aws.zoneType
  "aws-zone-tags" $v.aws.zoneTags
  "aws-zone-match-parent" $v.aws.zoneMatchParent
  "aws-evaluate-target-health" $v.aws.evaluateTargetHealth
  "aws-prefer-cname" $v.aws.preferCNAME
  "aws-alias-zone" $v.aws.aliasZones
  "aws-requests-per-second" $v.aws.requestsPerSecond
  "aws-changes-per-second" $v.aws.changesPerSecond
  "aws-api-retries" $v.aws.apiRetries
  "aws-batch-change-size" $v.aws.batchChangeSize
  "aws-batch-change-interval" $v.aws.batchChangeInterval
  "aws-zones-cache-duration" $v.aws.zonesCacheDuration }}
{{- $env := list }}
{{- range $settings := list (include "route53.sharedSettings" . | fromJson) $own }}
  {{- range $flag, $value := $settings }}
    {{- if not (kindIs "invalid" $value) }}
      {{- with include "route53.text" $value }}
        {{- $env = append $env (dict "name" (print "EXTERNAL_DNS_" ($flag | upper | replace "-" "_")) "value" .) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $env = concat $env (include "route53.keyEnv" . | fromJsonArray) }}
{{- with $v.aws.region }}
  {{- $env = append $env (dict "name" "AWS_REGION" "value" .) }}
{{- end }}
{{- with $secret := $v.aws.credentialsSecretName }}
  {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
    {{- $env = append $env (dict "name" . "valueFrom" (dict "secretKeyRef" (dict "name" $secret "key" .))) }}
  {{- end }}
{{- end }}
{{- if (($v.provider.webhook.resources).limits).memory }}
  {{- $env = append $env (dict "name" "GOMEMLIMIT" "valueFrom" (dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1"))) }}
{{- end }}
{{- /* The user's variables come first, so that a setting can refer to one as $(NAME), and replace ours. */}}
{{- $all := $v.provider.webhook.env | default list }}
{{- $given := dict }}
{{- range $all }}{{ $_ := set $given .name true }}{{ end }}
{{- range $env }}
  {{- if not (hasKey $given .name) }}{{ $all = append $all . }}{{ end }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{/* The encryption key, which both containers read from one Secret. */}}
{{- define "route53.keyEnv" -}}
{{- $env := list }}
{{- with .Values.txtEncryption.secretName }}
  {{- $ref := dict "name" . "key" $.Values.txtEncryption.secretKey }}
  {{- $env = list (dict "name" "EXTERNAL_DNS_TXT_ENCRYPT_AES_KEY" "valueFrom" (dict "secretKeyRef" $ref)) }}
{{- end }}
{{- toJson $env }}
{{- end }}
