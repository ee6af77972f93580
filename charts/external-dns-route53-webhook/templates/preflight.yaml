{{- include "route53.resolve" . -}}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" }}
{{- with $zone := .Values.preflight.zone }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "route53.commandName" (list $ "preflight") | quote }}
  namespace: {{ include "route53.namespace" $ | quote }}
  {{- include "route53.commandMetadata" (list $ "preflight" $hook) | nindent 2 }}
spec:
  {{- include "route53.commandSpec" (list $ "preflight" (list "preflight" (print "--zone=" $zone) "--yes" "--remove-leftovers")) | nindent 2 }}
{{- end }}
