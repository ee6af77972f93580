{{- include "route53.resolve" . -}}
{{- with $job := .State.job }}
{{- if not .started }}
{{- $annotations := dict "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "argocd.argoproj.io/compare-options" "IgnoreExtraneous" }}
{{- if .hook }}
  {{- $annotations = dict "helm.sh/hook" "post-install,post-upgrade" "helm.sh/hook-output-log-policy" "hook-succeeded,hook-failed" }}
{{- end }}
{{- /* The kubelet would expand $(NAME), and reads $$ as $. */}}
{{- $args := list }}
{{- range .args }}{{ $args = append $args (replace "$" "$$" .) }}{{ end -}}
apiVersion: batch/v1
kind: Job
{{ include "route53.metadata" (dict "root" $ "name" .name "labels" (dict "app.kubernetes.io/component" "job") "annotations" $annotations) }}
spec:
  backoffLimit: 0
  template:
    metadata:
      {{- include "route53.commandMetadata" (list $ "job" dict) | nindent 6 }}
    spec:
      {{- include "route53.commandSpec" (list $ "webhook" $args) | nindent 6 }}
{{- end }}
{{- end }}
