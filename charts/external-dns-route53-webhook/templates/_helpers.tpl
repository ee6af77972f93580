{{/* Names, labels and image references. */}}

{{- define "route53.fullname" -}}
{{ .Values.fullnameOverride | default .Release.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "route53.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "route53.fullname" .) }}
{{- end }}

{{- define "route53.selectorLabels" -}}
app.kubernetes.io/name: {{ .Values.nameOverride | default .Chart.Name | quote }}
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
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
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
{{ if .Values.namespaced }}{{ .Values.sourceNamespace | default .Release.Namespace }}{{ end }}
{{- end }}

{{/* The journal's location, or nothing if it is off. --reuse-values may bring no journal values at all. */}}
{{- define "route53.journal" -}}
{{- $journal := .Values.journal | default dict }}
{{- if dig "enabled" true $journal -}}
{{ $journal.location | default (printf "configmap:%s/%s-journal" .Release.Namespace (include "route53.fullname" .)) }}
{{- end }}
{{- end }}

{{/* The namespace and name of the journal's ConfigMap, as a list that is empty if there is none. */}}
{{- define "route53.journalConfigMap" -}}
{{- $location := include "route53.journal" . -}}
{{ hasPrefix "configmap:" $location | ternary ($location | trimPrefix "configmap:" | splitList "/") list | toJson }}
{{- end }}

{{/* The controller's version. A tag that names none is taken for the default. */}}
{{- define "route53.controllerVersion" -}}
{{ regexFind `^v?\d+\.\d+\.\d+` .Values.image.tag | default "v0.24.0" }}
{{- end }}
