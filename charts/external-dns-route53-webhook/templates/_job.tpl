{{/*
A command as a Job. It must run at most once, however often the chart is rendered.

Its name is a hash of job.command and job.id alone, and nothing deletes it. Where Helm sees the
cluster it is a hook, which no rollback runs and no later revision has to patch. The hook is left out
if the Job exists, or if the Deployment says that the revision before had the same one. Under helm
template it is a plain object, because Argo CD would run a hook on every sync.

A rebuilt cluster has neither the Job nor the Deployment. So a command that writes needs job.until, which the
binary compares with the time at which it starts. That is no part of the name: a new one must not run it again.
*/}}

{{- define "route53.jobAnnotation" -}}external-dns-route53-webhook/job{{- end }}

{{/* Sets .State.job. It is empty, or has name, args, until, hook, and `started`, if it is to be left out. */}}
{{- define "route53.readJob" -}}
{{- $job := dict }}
{{- $until := include "route53.until" .Values.job.until }}
{{- with $typed := .Values.job.command }}
  {{- $args := kindIs "string" $typed | ternary (list $typed) $typed }}
  {{- $command := first $args | trim | lower }}
  {{- $args = prepend (rest $args) $command }}
  {{- include "route53.validateJob" (list $ $command) }}
  {{- $id := kindIs "invalid" $.Values.job.id | ternary "" $.Values.job.id }}
  {{- $hash := list $args (include "route53.text" $id) | toJson | sha256sum | trunc 10 }}
  {{- $name := printf "%s-%s-%s" (include "route53.fullname" $ | trunc 35 | trimAll "-.") ($command | trunc 16 | trimAll "-") $hash }}
  {{- $namespace := include "route53.namespace" $ }}
  {{- $started := or (eq (get $.State.live "job") $name) (lookup "batch/v1" "Job" $namespace $name) }}
  {{- if not (regexMatch `(?m)^--yes(=|$)` (join "\n" $args)) }}
    {{- $until = "" }}
  {{- else if $until }}
    {{- $args = concat (list $command (print "--until=" $until)) (rest $args) }}
  {{- else }}
    {{- fail (print "job.command has --yes, and would run again in a rebuilt cluster: if it has run, clear it with --set job.command=; "
      "if not, set job.until to a time after which it must not start, like " (include "route53.soon" $)) }}
  {{- end }}
  {{- $job = dict "name" $name "args" $args "until" $until "hook" $.State.seesCluster "started" (not (empty $started)) }}
{{- end }}
{{- $_ := set .State "job" $job }}
{{- end }}

{{- define "route53.soon" -}}{{ dateInZone "2006-01-02T15:04Z" (dateModify "1h" now) "UTC" }}{{- end }}

{{/* Takes job.until, and gives it as --until takes it, or nothing. With no offset it is in UTC, and a day lasts to its end. */}}
{{- define "route53.until" -}}
{{- with $typed := default "" . | include "route53.text" | trim }}
  {{- $text := regexReplaceAll `(\d)T|\s+` (upper $typed | replace "/" "-") "$1 " }}
  {{- $text = regexReplaceAll ` ?(Z|UTC|GMT)$` $text "" | replace " +" "+" | replace " -" "-" }}
  {{- if not (contains ":" $text) }}{{ $text = print $text " 23:59:59" }}{{ end }}
  {{- if not (regexMatch `:.*[+-]` $text) }}{{ $text = print $text "+00" }}{{ end }}
  {{- $found := "" }}
  {{- $layouts := list "Mon Jan 2 15:04:05 UTC 2006" }}
  {{- range list "2006-1-2" "2 Jan 2006" "2 January 2006" "Jan 2, 2006" "January 2, 2006" }}
    {{- $layouts = concat $layouts (list (print . " 15:04") (print . " 15:04:05")) }}
  {{- end }}
  {{- range $layout := $layouts }}
    {{- range list "-07" "-0700" "-07:00" }}
      {{- $time := toDate (print $layout .) $text }}
      {{- if not $time.IsZero }}{{ $found = $time.UTC.Format "2006-01-02T15:04:05Z" }}{{ end }}
    {{- end }}
  {{- end }}
  {{- required (printf "job.until is %q: write a date and a time with the year first, in UTC or with an offset such as +01:00, like %s" $typed (include "route53.soon" .)) $found }}
{{- end }}
{{- end }}

{{/* Takes the root and the first item of job.command. */}}
{{- define "route53.validateJob" -}}
{{- $root := first . }}
{{- $command := last . }}
{{- $v := $root.Values }}
{{- /* Without a command first, the binary would serve: a second sidecar with the same owner id. */}}
{{- if or (not (regexMatch "^[a-z][a-z-]*$" $command)) (has $command (list "serve" "webhook")) }}
  {{- fail (printf "job.command starts with %q: write a list of a command and its arguments, like [records, --from=blue], or --set 'job.command={records,--from=blue}'" $command) }}
{{- end }}
{{- if eq $command "plan" }}
  {{- fail "job.command is plan, which needs the controller's binary: run it on a laptop or in CI, or set dryRun" }}
{{- end }}
{{- $status := "set publishStatus.enabled, and read the ConfigMap that the sidecar then keeps" }}
{{- with include "route53.statusLocation" $root | include "route53.configMapAt" | fromJsonArray }}
  {{- $status = printf "run kubectl -n %s describe configmap %s" (first .) (last .) }}
{{- end }}
{{- with get (dict
  "status" $status
  "explain" (print "use the commands records, doctor and history with that name, or " $status)
  "approve-deletes" "set the value approveDeletes to the hold's id"
  "wait" "set the value waitForZones") $command }}
  {{- fail (printf "job.command is %s, which talks to the sidecar on loopback, out of a Job's reach: %s" $command .) }}
{{- end }}
{{- $location := include "route53.journal" $root }}
{{- range $mount := $v.provider.webhook.extraVolumeMounts }}
  {{- if and (hasPrefix "file:" $location) (hasPrefix (print (clean .mountPath) "/") (trimPrefix "file:" $location | clean)) }}
    {{- range $v.extraVolumes }}
      {{- if and (eq .name $mount.name) (or (pick . "emptyDir" "ephemeral" "hostPath") (eq (len .) 1)) }}
        {{- fail (printf "the journal is on the volume %s, which a Job would not share with the sidecar: keep it in a ConfigMap or on a PersistentVolumeClaim, or use kubectl exec" .name) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
