{{- include "route53.resolve" . -}}
{{- if .Values.secretConfiguration.enabled }}
apiVersion: v1
kind: Secret
{{ include "route53.metadata" (dict "root" .) }}
data:
  {{- include "route53.secretData" . | nindent 2 }}
{{- end }}
