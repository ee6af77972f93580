{{/* A pod that runs one command as the sidecar would. Its component is preflight, for helm test, or job. */}}

{{/* Takes the root and the component. */}}
{{- define "route53.commandName" -}}
{{ include "route53.fullname" (first .) | trunc 53 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{/* Takes the same. The pod has neither label of the selector, so that nothing takes it for the sidecar. */}}
{{- define "route53.commandLabels" -}}
app.kubernetes.io/name: {{ include "route53.commandName" . | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes the root, the component and annotations. */}}
{{- define "route53.commandMetadata" -}}
{{- $v := (first .).Values }}
{{- $own := index $v (index . 1) -}}
labels:
  {{- merge (include "route53.commandLabels" (initial .) | fromYaml) ($own.podLabels | default dict) (omit ($v.commonLabels | default dict) "app.kubernetes.io/instance") | toYaml | nindent 2 }}
{{- include "route53.fields" (dict "annotations" (merge (dict) (last .) ($own.podAnnotations | default dict) (omit ($v.podAnnotations | default dict) "kubectl.kubernetes.io/default-container"))) }}
{{- end }}

{{/* Takes the root, the container's name and its arguments. */}}
{{- define "route53.commandSpec" -}}
{{- $root := first . }}
{{- $v := $root.Values }}
{{- /* A command takes only some of the sidecar's flags as arguments, and ignores a variable that it has no use for. */}}
{{- $env := include "route53.sidecarEnv" $root | fromJsonArray }}
{{- range $flag, $items := include "route53.flagValues" (list $v.provider.webhook.args list) | fromJson }}
  {{- $name := include "route53.variableOf" $flag }}
  {{- $others := list }}
  {{- range $env }}{{ if ne .name $name }}{{ $others = append $others . }}{{ end }}{{ end }}
  {{- $env = append $others (dict "name" $name "value" (join "\n" $items)) }}
{{- end -}}
restartPolicy: Never
{{ include "route53.podSpec" $root }}
{{- include "route53.fields" (dict "affinity" (pick ($v.affinity | default dict) "nodeAffinity") "initContainers" $v.initContainers) }}
containers:
  - name: {{ index . 1 }}
    {{- include "route53.sidecarContainer" $root | nindent 4 }}
    command: [/webhook]
    args: {{ last . | toJson }}
    terminationMessagePolicy: FallbackToLogsOnError
    env:
      {{- toYaml $env | nindent 6 }}
{{- end }}
