{{/*
Values that were written for the official chart. There the controller called AWS itself, so what
they give it is handed to the container that needs it now.
*/}}

{{- define "route53.readAsOfficial" -}}
{{- $v := .Values }}
{{- include "route53.moveFlags" . }}
{{- include "route53.dropRepeatedVariables" . }}
{{- include "route53.shareEnvironment" . }}
{{- include "route53.selectOwnPod" . }}
{{- /* The controller's default owner, and the policy of the official charts that had a default. */}}
{{- range $flag, $default := dict "txt-owner-id" "default" "policy" "upsert-only" }}
  {{- $_ := set $.State.settings $flag (index $.State.settings $flag | default $default) }}
{{- end }}
{{- if not $v.serviceAccount.create }}
  {{- $_ := set $v.serviceAccount "name" ($v.serviceAccount.name | default "default") }}
{{- end }}
{{- end }}

{{/* Takes the sidecar's flags out of extraArgs and env, and into .State.settings. */}}
{{- define "route53.moveFlags" -}}
{{- $v := .Values }}
{{- /* The official chart passes these itself, so one in env had no effect, and must not gain one. */}}
{{- $movable := omit .State.flags "policy" "registry" "log-level" "log-format" "journal" "publish-status" }}
{{- range $flag, $row := .State.flags }}
  {{- if eq (get $row "to") "copied" }}{{ $_ := unset $movable $flag }}{{ end }}
{{- end }}
{{- $_ := set $movable "enable-legacy-annotation-prefix" (dict "kind" "switch") }}
{{- $dynamodb := eq $v.registry "dynamodb" }}

{{- $arguments := list }}
{{- $moved := dict }}
{{- range .State.arguments }}
  {{- if hasKey $movable .flag }}
    {{- $_ := set $moved .flag (append (index $moved .flag | default list) .value) }}
    {{- if and $dynamodb (eq (get (index $movable .flag) "to") "dynamodb") }}{{ $arguments = append $arguments . }}{{ end }}
  {{- else if not (and (eq .flag "webhook-provider-url") (regexMatch `^http://(localhost|127\.0\.0\.1):8888/?$` .value)) }}
    {{- $arguments = append $arguments . }}
  {{- end }}
{{- end }}
{{- $_ := set .State "arguments" $arguments }}
{{- range $flag, $items := $moved }}
  {{- include "route53.moveFlag" (dict "root" $ "flag" $flag "row" (index $movable $flag) "items" $items "from" "extraArgs") }}
{{- end }}

{{- $env := list }}
{{- range $v.env }}
  {{- $flag := include "route53.flagOf" .name }}
  {{- if hasKey $movable $flag }}
    {{- $row := index $movable $flag }}
    {{- if and .valueFrom $row.kind }}
      {{- fail (printf "env takes %s from valueFrom, and the chart must know it to give it to the sidecar: remove it and set %s" .name ($row.value | default $row.instead | default "it in extraArgs")) }}
    {{- end }}
    {{- if .valueFrom }}{{ $env = append $env (dict "name" (print "VALUE_OF_" .name) "valueFrom" .valueFrom) }}{{ end }}
    {{- if and $dynamodb (eq (get $row "to") "dynamodb") }}{{ $env = append $env . }}{{ end }}
    {{- with include "route53.variableText" . }}
      {{- include "route53.moveFlag" (dict "root" $ "flag" $flag "row" $row "items" (splitList "\n" .) "from" "env") }}
    {{- end }}
  {{- else }}
    {{- $env = append $env . }}
  {{- end }}
{{- end }}
{{- $_ := set $v "env" $env }}
{{- if hasKey .State.settings "enable-legacy-annotation-prefix" }}
  {{- $_ := set .State "legacyPrefix" (index .State.settings "enable-legacy-annotation-prefix") }}
  {{- $_ := unset .State.settings "enable-legacy-annotation-prefix" }}
{{- end }}
{{- end }}

{{/* Takes root, a flag, its row, its items, and where they are from. Arguments add to a list; any other disagreement is refused. */}}
{{- define "route53.moveFlag" -}}
{{- $settings := .root.State.settings }}
{{- $kind := get .row "kind" }}
{{- $value := last .items }}
{{- if eq $kind "switch" }}
  {{- if not (regexMatch `^(?i:1|t|true|0|f|false)$` $value) }}
    {{- fail (printf "%s gives the switch --%s the value %q: write true or false" .from .flag $value) }}
  {{- end }}
  {{- $value = regexMatch `^[1tT]` $value }}
{{- else if eq $kind "list" }}
  {{- $value = .items }}
{{- else if gt (len (uniq .items)) 1 }}
  {{- fail (printf "%s gives --%s more than one value: keep one" .from .flag) }}
{{- end }}
{{- $stated := get $settings .flag }}
{{- $text := include "route53.text" $stated }}
{{- $default := include "route53.text" (hasKey .row "default" | ternary .row.default (eq $kind "switch" | ternary false "")) }}
{{- if not (has $text (list "" $default (include "route53.text" $value))) }}
  {{- if and (eq $kind "list") (eq .from "extraArgs") }}
    {{- $value = concat (splitList "\n" $text) $value }}
  {{- else }}
    {{- fail (printf "%s gives --%s another value than %s does: keep one of the two" .from .flag (.row.value | default .row.instead | default "extraArgs")) }}
  {{- end }}
{{- end }}
{{- $_ := set $settings .flag $value }}
{{- end }}

{{/* Values that add the sidecar to the official chart repeat the controller's settings, and name a journal. */}}
{{- define "route53.dropRepeatedVariables" -}}
{{- $v := .Values }}
{{- $env := list }}
{{- range $v.provider.webhook.env }}
  {{- $flag := include "route53.flagOf" .name }}
  {{- $text := include "route53.variableText" . }}
  {{- $shared := eq (dig $flag "to" "" $.State.flags) "both" }}
  {{- if and (eq $flag "journal") .value (not $v.journal.location) }}
    {{- $_ := set $v.journal "location" (replace "$(POD_NAMESPACE)" (include "route53.namespace" $) .value) }}
  {{- else if not (and $shared (eq $text (include "route53.text" (get $.State.settings $flag)))) }}
    {{- $env = append $env . }}
  {{- end }}
{{- end }}
{{- $_ := set $v.provider.webhook "env" $env }}
{{- end }}

{{/* Gives the sidecar the controller's variables, mounts and user, on which credentials, proxies and CA roots depend. */}}
{{- define "route53.shareEnvironment" -}}
{{- $v := .Values }}
{{- $webhook := $v.provider.webhook }}
{{- $references := list .State.arguments .State.settings $v.env | toJson }}
{{- $controller := list }}
{{- $sidecar := list }}
{{- range $v.env }}
  {{- if not (regexMatch `^(EXTERNAL_DNS_.*|GOMEMLIMIT|GOGC|GOMAXPROCS)$` .name) }}{{ $sidecar = append $sidecar . }}{{ end }}
  {{- if or (not (hasPrefix "AWS_" .name)) (eq $v.registry "dynamodb") (contains (printf "$(%s)" .name) $references) }}
    {{- $controller = append $controller . }}
  {{- end }}
  {{- if or (and (eq .name "AWS_REGION") $v.aws.region (ne (get . "value") $v.aws.region)) (and (eq .name "AWS_ACCESS_KEY_ID") $v.aws.credentialsSecretName) }}
    {{- fail (printf "env gives %s, and so does %s: keep one of the two" .name (eq .name "AWS_REGION" | ternary "aws.region" "aws.credentialsSecretName")) }}
  {{- end }}
{{- end }}
{{- $_ := set $v "env" $controller }}
{{- $mounts := include "route53.controllerMounts" . | fromJsonArray }}
{{- range $mounts }}
  {{- /* The SDK looks in ~/.aws, and the sidecar's image has no such home. */}}
  {{- if hasPrefix "/home/nonroot/.aws" .mountPath }}
    {{- $sidecar = include "route53.union" (list "name" $sidecar (list (dict "name" "HOME" "value" "/home/nonroot"))) | fromJsonArray }}
  {{- end }}
{{- end }}
{{- $_ := set $webhook "env" (include "route53.union" (list "name" $webhook.env $sidecar) | fromJsonArray) }}
{{- $_ := set $webhook "extraVolumeMounts" (include "route53.union" (list "mountPath" $webhook.extraVolumeMounts $mounts) | fromJsonArray) }}
{{- range $key := list "runAsUser" "runAsGroup" }}
  {{- if eq (dig $key 0 ($webhook.securityContext | default dict) | int) 65532 }}
    {{- $_ := unset $webhook.securityContext $key }}
    {{- include "route53.fill" (list $webhook.securityContext (pick ($v.securityContext | default dict) $key)) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* In the official chart, an affinity term or a spread constraint with no selector means the release's own pod. */}}
{{- define "route53.selectOwnPod" -}}
{{- $terms := .Values.topologySpreadConstraints | default list }}
{{- range pick (.Values.affinity | default dict) "podAffinity" "podAntiAffinity" }}
  {{- $terms = concat $terms ((.).requiredDuringSchedulingIgnoredDuringExecution | default list) }}
  {{- range (.).preferredDuringSchedulingIgnoredDuringExecution }}{{ $terms = append $terms .podAffinityTerm }}{{ end }}
{{- end }}
{{- range compact $terms }}
  {{- include "route53.fill" (list . (dict "labelSelector" (.labelSelector | default (dict "matchLabels" (include "route53.selectorLabels" $ | fromYaml))))) }}
{{- end }}
{{- end }}

{{/*
Refuses a value that had no effect under the official chart, until it is confirmed. Where Helm sees
no cluster, every rendering may be the switch. Where it does, a dry run is the way to try one.
*/}}
{{- define "route53.validateNewlyRead" -}}
{{- $live := .State.live }}
{{- $confirmed := regexFindAll `[^\s,]+` (.Values.confirmedValues | default "" | include "route53.text" | lower) -1 }}
{{- if and .State.official (or $live.switching (not .State.seesCluster)) (not (has "all" $confirmed)) }}
  {{- $found := list }}
  {{- range $name, $row := .Files.Get "files/newly-read.yaml" | fromYaml }}
    {{- $path := splitList "." $name }}
    {{- $value := index (eq (len $path) 1 | ternary $.Values (index $.Values (first $path))) (last $path) }}
    {{- $isSet := hasKey $row "default" | ternary (and (not (kindIs "invalid" $value)) (ne (toString $value) (toString $row.default))) (not (empty $value)) }}
    {{- $wasRead := and $row.since (semverCompare (print ">=" $row.since) $.State.version) }}
    {{- if $live }}{{ $wasRead = or (hasKey $live.flags (get $row "flag")) (has $name (list "dryRun" "namespaceOverride")) $wasRead }}{{ end }}
    {{- if and $isSet (not $wasRead) (not (has (lower $name) $confirmed)) }}{{ $found = append $found $name }}{{ end }}
  {{- end }}
  {{- with join ", " $found }}
    {{- fail (printf "the official chart ignores %s, and this chart does not, so records may change: remove what you do not mean, and list the rest as in confirmedValues: [%[1]s]; once the switch is made, confirmedValues: all ends this check" .) }}
  {{- end }}
{{- end }}
{{- end }}
