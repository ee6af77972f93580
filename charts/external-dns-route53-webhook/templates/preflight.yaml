{{- include "route53.resolve" . -}}
{{- $v := .Values }}
{{- /* preflight takes only some of the sidecar's flags as arguments, and ignores a variable that it has no use for. */}}
{{- $env := include "route53.sidecarEnv" . | fromJsonArray }}
{{- range $flag, $items := include "route53.flagValues" (list $v.provider.webhook.args list) | fromJson }}
  {{- $name := include "route53.variableOf" $flag }}
  {{- $others := list }}
  {{- range $env }}{{ if ne .name $name }}{{ $others = append $others . }}{{ end }}{{ end }}
  {{- $env = append $others (dict "name" $name "value" (join "\n" $items)) }}
{{- end }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" -}}

apiVersion: v1
kind: Pod
metadata:
  name: {{ include "route53.preflightName" . | quote }}
  namespace: {{ include "route53.namespace" . | quote }}
  labels:
    {{- merge (include "route53.preflightLabels" . | fromYaml) ($v.preflight.podLabels | default dict) (omit ($v.commonLabels | default dict) "app.kubernetes.io/instance") | toYaml | nindent 4 }}
  annotations:
    {{- merge $hook ($v.preflight.podAnnotations | default dict) (omit ($v.podAnnotations | default dict) "kubectl.kubernetes.io/default-container") | toYaml | nindent 4 }}
spec:
  restartPolicy: Never
  {{- include "route53.podSpec" . | nindent 2 }}
  {{- include "route53.fields" (dict "affinity" (pick ($v.affinity | default dict) "nodeAffinity") "initContainers" $v.initContainers) | indent 2 }}
  containers:
    - name: preflight
      {{- include "route53.sidecarContainer" . | nindent 6 }}
      command: [/webhook]
      {{- /* The image has no shell to print a message with. preflight quotes a zone that it refuses. */}}
      args: [preflight, {{ print "--zone=" ($v.preflight.zone | default "<set the chart value preflight.zone>") | quote }}, --yes, --remove-leftovers]
      terminationMessagePolicy: FallbackToLogsOnError
      env:
        {{- toYaml $env | nindent 8 }}
