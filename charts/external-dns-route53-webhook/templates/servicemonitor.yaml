{{- with $monitor := .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "route53.metadata" (dict "root" $ "labels" .additionalLabels "annotations" .annotations) }}
spec:
  selector:
    matchLabels:
      {{- include "route53.selectorLabels" $ | nindent 6 }}
  endpoints:
    {{- range list "http" "http-webhook" }}
    - port: {{ . }}
      path: /metrics
      {{- range $key, $value := pick $monitor "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- with $value }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
