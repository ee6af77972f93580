{{- include "route53.resolve" . -}}
{{- with $monitor := .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "route53.metadata" (dict "root" $ "namespace" .namespace "labels" .additionalLabels "annotations" .annotations) }}
spec:
  {{- if $.State.official }}
  jobLabel: app.kubernetes.io/instance
  {{- end }}
  namespaceSelector:
    matchNames: [{{ include "route53.namespace" $ | quote }}]
  selector:
    matchLabels:
      {{- include "route53.selectorLabels" $ | nindent 6 }}
  endpoints:
    {{- range $port, $own := dict "http" dict "http-webhook" $.Values.provider.webhook.serviceMonitor }}
    {{- $fields := dict }}
    {{- range list "interval" "scrapeTimeout" "scheme" "tlsConfig" "bearerTokenFile" "relabelings" "metricRelabelings" }}
      {{- $_ := set $fields . (get $own . | default (get $monitor .)) }}
    {{- end }}
    - port: {{ $port }}
      path: /metrics
      {{- include "route53.fields" $fields | indent 6 }}
    {{- end }}
  {{- include "route53.fields" (pick . "targetLabels") | indent 2 }}
{{- end }}
{{- end }}
