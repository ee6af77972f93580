{{- include "route53.resolve" . -}}
{{- with $rule := .Values.prometheusRule }}
{{- if .enabled }}
{{- $job := ternary $.Release.Name (include "route53.fullname" $) $.State.official }}
{{- $selector := .selector | default (printf "namespace=%q, job=%q" (include "route53.namespace" $) $job) }}
{{- $file := $.Files.Get "files/alerts.yaml" | replace `job!=""` $selector | replace "> 900" (print "> " (include "route53.text" (.maxSyncAgeSeconds | default 900))) | fromYaml }}
{{- $group := first $file.groups }}
{{- $alerts := list }}
{{- $unknown := .disabled | default list }}
{{- range $group.rules }}
  {{- if not (has .alert ($rule.disabled | default list)) }}
    {{- $_ := set .annotations "runbook_url" (print ($rule.runbookUrl | default (regexFind "^[^#]*" .annotations.runbook_url)) (regexFind "#.*" .annotations.runbook_url)) }}
    {{- $_ := set . "labels" (merge (dict) ($rule.alertLabels | default dict) .labels) }}
    {{- $alerts = append $alerts . }}
  {{- end }}
  {{- $unknown = without $unknown .alert }}
{{- end }}
{{- with $unknown }}
  {{- fail (printf "prometheusRule.disabled names no alert: %s (see files/alerts.yaml)" (join ", " .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "route53.metadata" (dict "root" $ "labels" .additionalLabels) }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- toYaml $alerts | nindent 8 }}
{{- end }}
{{- end }}
