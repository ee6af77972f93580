{{- include "route53.resolve" . -}}
{{- $v := .Values -}}

{{- define "route53.sidecar" -}}
name: webhook
{{ include "route53.sidecarContainer" . }}
{{- if .Values.nativeSidecar }}
restartPolicy: Always
{{- else }}
{{- with include "route53.waitCommand" . | fromJsonArray }}
lifecycle: {postStart: {exec: {command: {{ toJson . }}}}}
{{- end }}
{{- end }}
env:
  {{- include "route53.sidecarEnv" . | fromJsonArray | toYaml | nindent 2 }}
ports:
  - name: http-webhook
    containerPort: 8080
{{- include "route53.fields" (pick .Values.provider.webhook "args" "startupProbe" "livenessProbe" "readinessProbe") }}
{{- end -}}

{{- define "route53.controller" -}}
{{- $v := .Values -}}
name: external-dns
image: {{ include "route53.image" (list $v.image "") | quote }}
imagePullPolicy: {{ $v.image.pullPolicy }}
args:
  {{- include "route53.controllerArgs" . | nindent 2 }}
ports:
  - name: http
    containerPort: 7979
{{- include "route53.fields" (pick $v "livenessProbe" "readinessProbe" "resources" "securityContext") }}
{{- include "route53.fields" (dict
  "env" (concat ($v.env | default list) (include "route53.keyEnv" . | fromJsonArray))
  "volumeMounts" (include "route53.controllerMounts" . | fromJsonArray)) }}
{{- end -}}

{{- $annotations := omit ($v.deploymentAnnotations | default dict) }}
{{- if .State.official }}{{ $_ := set $annotations (include "route53.switchedAnnotation" .) "true" }}{{ end }}
{{- with .State.job }}{{ $_ := set $annotations (include "route53.jobAnnotation" $) .name }}{{ end }}
{{- $podAnnotations := dict "kubectl.kubernetes.io/default-container" "webhook" }}
{{- if $v.secretConfiguration.enabled }}{{ $_ := set $podAnnotations "checksum/secret" (include "route53.secretData" . | sha256sum) }}{{ end }}
{{- $sidecar := list (include "route53.sidecar" . | fromYaml) }}
{{- $controller := list (include "route53.controller" . | fromYaml) }}
{{- $native := $v.nativeSidecar | default false }}
{{- if and $native (include "route53.waitCommand" . | fromJsonArray) }}
  {{- $sidecar = append $sidecar (include "route53.waitContainer" . | fromYaml) }}
{{- end -}}

apiVersion: apps/v1
kind: Deployment
{{ include "route53.metadata" (dict "root" . "annotations" $annotations) }}
spec:
  replicas: {{ include "route53.text" $v.replicaCount | atoi }}
  {{- if not (kindIs "invalid" $v.revisionHistoryLimit) }}
  revisionHistoryLimit: {{ include "route53.text" $v.revisionHistoryLimit | atoi }}
  {{- end }}
  # Two pods at once would be two writers with one owner id.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "route53.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (dict) (include "route53.selectorLabels" . | fromYaml) ($v.podLabels | default dict) ($v.commonLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict) ($v.podAnnotations | default dict) $podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "route53.podSpec" . | nindent 6 }}
      {{- $fields := pick $v "affinity" "topologySpreadConstraints" "shareProcessNamespace" }}
      {{- /* The user's init containers come first: one may fetch the sidecar's credentials. */}}
      {{- $_ := set $fields "initContainers" (concat ($v.initContainers | default list) (ternary $sidecar list $native)) }}
      {{- $_ := set $fields "containers" (concat ($v.extraContainers | default list) (ternary list $sidecar $native) $controller) }}
      {{- include "route53.fields" $fields | trim | nindent 6 }}
