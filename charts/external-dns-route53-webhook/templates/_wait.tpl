{{/*
Holding the controller back until the sidecar has read the zones. The wait always succeeds, so
an outage restarts nothing.

A native sidecar is followed by an init container. The kubelet starts that once the sidecar's startup
probe passes, and the controller once it has ended; meanwhile the pod has logs and can be deleted.
An ordinary sidecar has a postStart hook, since the kubelet starts containers in order and waits for
each one's hook. It then serves no log and does not stop the pod (kubernetes#30042, #116032).
*/}}

{{/* The command, as a list that is empty if there is no wait. */}}
{{- define "route53.waitCommand" -}}
{{- $v := .Values }}
{{- $timeout := $v.waitForZones }}
{{- if has (toJson $timeout) (list "null" `""`) }}
  {{- /* An extra container, which starts after the wait, may be the way to AWS. And v0.1.0 has no such command. */}}
  {{- $tag := $v.provider.webhook.image.tag | default .Chart.AppVersion }}
  {{- $tooOld := eq (include "route53.versionIn" $tag) "v0.1.0" }}
  {{- $timeout = not (or $tooOld (and $v.nativeSidecar $v.extraContainers)) }}
{{- end }}
{{- if kindIs "bool" $timeout }}{{ $timeout = ternary "5m" "0" $timeout }}{{ end -}}
{{ regexMatch "[1-9]" (toString $timeout) | ternary (list "/webhook" "wait" (print "--timeout=" $timeout)) list | toJson }}
{{- end }}

{{/* It has the controller's resources, and ends before that starts, so the pod's sum and its QoS class stay. */}}
{{- define "route53.waitContainer" -}}
{{- $sidecar := include "route53.sidecarContainer" . | fromYaml -}}
name: wait-for-zones
command: {{ include "route53.waitCommand" . }}
{{- include "route53.fields" (set (pick $sidecar "image" "imagePullPolicy" "securityContext") "resources" .Values.resources) }}
{{- end }}
