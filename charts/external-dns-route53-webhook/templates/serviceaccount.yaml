{{- include "route53.resolve" . -}}
{{- with .Values.serviceAccount }}
{{- if .create }}
{{- $annotations := dict }}
{{- range $key, $value := .annotations }}
  {{- $_ := set $annotations (tpl $key $) (include "route53.expandIfHelms" (list $ $value)) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
{{ include "route53.metadata" (dict "root" $ "name" .name "labels" .labels "annotations" $annotations) }}
{{- if kindIs "bool" .automountServiceAccountToken }}
automountServiceAccountToken: {{ .automountServiceAccountToken }}
{{- end }}
{{- end }}
{{- end }}
