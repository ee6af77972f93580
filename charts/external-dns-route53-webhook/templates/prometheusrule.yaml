{{- with $rule := .Values.prometheusRule }}
{{- if .enabled }}
{{- $selector := .selector | default (printf "namespace=%q, job=%q" $.Release.Namespace (include "route53.fullname" $)) }}
{{- $file := $.Files.Get "files/alerts.yaml" | replace `job!=""` $selector | replace "> 900" (print "> " (toJson .maxSyncAgeSeconds)) | fromYaml }}
{{- $group := first $file.groups }}
{{- $alerts := list }}
{{- $unknown := .disabled | default list }}
{{- range $group.rules }}
  {{- if not (has .alert ($rule.disabled | default list)) }}
    {{- $_ := set .annotations "runbook_url" (print $rule.runbookUrl (regexFind "#.*" .annotations.runbook_url)) }}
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
