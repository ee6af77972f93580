{{/* Names, labels and image references. */}}

{{- define "route53.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{/* The name in the selector. */}}
{{- define "route53.name" -}}
{{ if .State.official }}{{ include "route53.officialName" . | trunc 63 | trimSuffix "-" }}{{ else }}{{ .Values.nameOverride | default .Chart.Name }}{{ end }}
{{- end }}

{{/* The name of the objects. */}}
{{- define "route53.fullname" -}}
{{ include (ternary "route53.officialFullname" "route53.ownFullname" .State.official) . }}
{{- end }}

{{- define "route53.ownFullname" -}}
{{ .Values.fullnameOverride | default .Release.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* A parent chart's alias replaces the name of either chart. */}}
{{- define "route53.officialName" -}}
{{ .Values.nameOverride | default (eq .Chart.Name "external-dns-route53-webhook" | ternary "external-dns" .Chart.Name) }}
{{- end }}

{{- define "route53.officialFullname" -}}
{{- $name := include "route53.officialName" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (print .Release.Name "-" $name) -}}
{{ .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "route53.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "route53.fullname" .) }}
{{- end }}

{{- define "route53.selectorLabels" -}}
app.kubernetes.io/name: {{ include "route53.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "route53.labels" -}}
{{ include "route53.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | trunc 63 | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." }}
{{- with .Values.commonLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* An object's metadata. Takes root, and optionally name, namespace, clusterScoped, labels and annotations. */}}
{{- define "route53.metadata" -}}
metadata:
  name: {{ .name | default (include "route53.fullname" .root) | quote }}
  {{- if not .clusterScoped }}
  namespace: {{ .namespace | default (include "route53.namespace" .root) | quote }}
  {{- end }}
  labels:
    {{- merge (dict) (include "route53.selectorLabels" .root | fromYaml) (.labels | default dict) (include "route53.labels" .root | fromYaml) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Takes an image value and the default tag. */}}
{{- define "route53.image" -}}
{{- $image := first . -}}
{{ $image.repository }}:{{ $image.tag | default (last .) }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "route53.sourceNamespace" -}}
{{ if .Values.namespaced }}{{ .Values.sourceNamespace | default (include "route53.namespace" .) }}{{ end }}
{{- end }}

{{/* The journal's location, or nothing if it is off. */}}
{{- define "route53.journal" -}}
{{- if .Values.journal.enabled -}}
{{ .Values.journal.location | default (printf "configmap:%s/%s-journal" (include "route53.namespace" .) (include "route53.fullname" .)) }}
{{- end }}
{{- end }}

{{/* Where the status is published, or nothing if it is not. */}}
{{- define "route53.statusLocation" -}}
{{- if .Values.publishStatus.enabled -}}
{{ .Values.publishStatus.location | default (printf "configmap:%s/%s-status" (include "route53.namespace" .) (include "route53.fullname" .)) }}
{{- end }}
{{- end }}

{{/* Takes a location, and gives its ConfigMap's namespace and name, as a list that is empty if it has none. */}}
{{- define "route53.configMapAt" -}}
{{ hasPrefix "configmap:" . | ternary (trimPrefix "configmap:" . | splitList "/") list | toJson }}
{{- end }}

{{/* Takes a map, and writes those of its fields that are not empty, each on a new line. */}}
{{- define "route53.fields" -}}
{{- range $key, $value := . }}
  {{- with $value }}{{ dict $key . | toYaml | nindent 0 }}{{ end }}
{{- end }}
{{- end }}
