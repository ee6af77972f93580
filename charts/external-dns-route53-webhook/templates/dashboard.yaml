{{- include "route53.resolve" . -}}
{{- with .Values.grafanaDashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "route53.metadata" (dict "root" $ "name" (print (include "route53.fullname" $) "-dashboard") "labels" .labels "annotations" .annotations) }}
data:
  external-dns-route53.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
