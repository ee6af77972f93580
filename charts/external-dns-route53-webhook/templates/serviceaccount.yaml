{{- with .Values.serviceAccount }}
{{- if .create }}
apiVersion: v1
kind: ServiceAccount
{{ include "route53.metadata" (dict "root" $ "name" .name "labels" .labels "annotations" .annotations) }}
{{- end }}
{{- end }}
