{{/* What the Deployment's pod and that of a command share. */}}

{{/* The fields of a pod that decide who it is, where it runs and what it can reach. */}}
{{- define "route53.podSpec" -}}
{{- $v := .Values -}}
serviceAccountName: {{ include "route53.serviceAccountName" . | quote }}
automountServiceAccountToken: {{ $v.automountServiceAccountToken }}
# A Service named external-dns would add EXTERNAL_DNS_* variables.
enableServiceLinks: false
terminationGracePeriodSeconds: {{ include "route53.text" $v.terminationGracePeriodSeconds | atoi }}
{{- $fields := pick $v "priorityClassName" "nodeSelector" "tolerations" "dnsPolicy" "dnsConfig" "hostAliases" }}
{{- $_ := set $fields "securityContext" $v.podSecurityContext }}
{{- $secrets := list }}
{{- range $v.imagePullSecrets | default $v.global.imagePullSecrets }}
  {{- $secrets = append $secrets (kindIs "string" . | ternary (dict "name" .) .) }}
{{- end }}
{{- $_ := set $fields "imagePullSecrets" $secrets }}
{{- $volumes := $v.extraVolumes | default list }}
{{- if $v.secretConfiguration.enabled }}
  {{- $volumes = append $volumes (dict "name" "secrets" "secret" (dict "secretName" (include "route53.fullname" .))) }}
{{- end }}
{{- include "route53.fields" (set $fields "volumes" $volumes) }}
{{- end }}

{{/* The fields of a container that runs the sidecar's image, but for its variables. */}}
{{- define "route53.sidecarContainer" -}}
{{- $webhook := .Values.provider.webhook -}}
image: {{ include "route53.image" (list $webhook.image .Chart.AppVersion) | quote }}
imagePullPolicy: {{ $webhook.image.pullPolicy }}
{{- $mounts := include "route53.union" (list "mountPath" $webhook.extraVolumeMounts (include "route53.secretMounts" . | fromJsonArray)) | fromJsonArray }}
{{- include "route53.fields" (set (pick $webhook "resources" "securityContext") "volumeMounts" $mounts) }}
{{- end }}

{{- define "route53.controllerMounts" -}}
{{ concat (include "route53.secretMounts" . | fromJsonArray) (.Values.extraVolumeMounts | default list) | default list | toJson }}
{{- end }}

{{/* The mount of secretConfiguration, as a list that is empty if that is off. */}}
{{- define "route53.secretMounts" -}}
{{- $mounts := list }}
{{- with .Values.secretConfiguration }}
  {{- if .enabled }}
    {{- $path := required "secretConfiguration.enabled needs a place for the files: set secretConfiguration.mountPath" .mountPath }}
    {{- $mount := dict "name" "secrets" "mountPath" (tpl $path $) }}
    {{- with .subPath }}{{ $_ := set $mount "subPath" (tpl . $) }}{{ end }}
    {{- $mounts = list $mount }}
  {{- end }}
{{- end }}
{{- toJson $mounts }}
{{- end }}

{{- define "route53.secretData" -}}
{{- $data := dict }}
{{- range $name, $text := .Values.secretConfiguration.data }}{{ $_ := set $data $name (tpl $text $ | b64enc) }}{{ end }}
{{- toYaml $data }}
{{- end }}
