{{/*
The settings of the two containers. The controller gets its own as arguments. The sidecar gets
its own as variables, so that a subcommand run with kubectl exec sees them too. An empty string,
an empty list and null leave a flag out; 0 and false are values.
*/}}

{{/* Sets .State.settings from the values. */}}
{{- define "route53.readSettings" -}}
{{- $settings := dict "namespace" (include "route53.sourceNamespace" .) }}
{{- range $flag, $row := .State.flags }}
  {{- with $row.value }}
    {{- $path := splitList "." . }}
    {{- $section := eq (len $path) 1 | ternary $.Values (index $.Values (first $path)) }}
    {{- $value := index $section (last $path) }}
    {{- if not (kindIs "invalid" $value) }}{{ $_ := set $settings $flag $value }}{{ end }}
  {{- end }}
{{- end }}
{{- $_ := set .State "settings" $settings }}
{{- end }}

{{- define "route53.controllerArgs" -}}
{{- $v := .Values }}
{{- $shared := dict }}
{{- range $flag, $value := omit .State.settings "annotation-prefix" }}
  {{- if has (index $.State.flags $flag).to (list "both" "either") }}{{ $_ := set $shared $flag $value }}{{ end }}
{{- end }}
{{- $own := dict
  "provider" "webhook"
  "webhook-provider-url" "http://127.0.0.1:8888"
  "source" $v.sources
  "interval" $v.interval
  "events" $v.triggerLoopOnEvent
  "annotation-prefix" (and (semverCompare ">=0.20.0" .State.version) (first .State.prefixes))
  "enable-legacy-annotation-prefix" (gt (len .State.prefixes) 1)
  "label-filter" $v.labelFilter
  "annotation-filter" $v.annotationFilter
  "ingress-class" $v.ingressClasses
  "service-type-filter" $v.serviceTypeFilter
  "managed-record-types" $v.managedRecordTypes
  "gateway-namespace" $v.gatewayNamespace
  "gateway-listener-sets" $v.enableGatewayListenerSets }}
{{- $args := list }}
{{- range $settings := list $shared $own }}
  {{- range $flag, $value := $settings }}
    {{- /* Every switch here is off by default. */}}
    {{- if $value }}
      {{- $args = concat $args (include "route53.flag" (list $flag $value) | fromJsonArray) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range .State.arguments }}{{ $args = concat $args .args }}{{ end }}
{{- toYaml $args }}
{{- end }}

{{- define "route53.sidecarEnv" -}}
{{- $v := .Values }}
{{- $settings := omit .State.settings }}
{{- $_ := set $settings "annotation-prefix" .State.prefixes }}
{{- $_ := set $settings "journal" (include "route53.journal" .) }}
{{- $_ := set $settings "publish-status" (include "route53.statusLocation" .) }}
{{- $_ := set $settings "controller-pod" "off" }}
{{- $_ := set $settings "chart" true }}
{{- if kindIs "slice" (index $settings "also-txt-prefix") }}
  {{- /* The sidecar skips an empty line, and reads two double quotes as "no prefix". */}}
  {{- $prefixes := list }}
  {{- range index $settings "also-txt-prefix" }}{{ $prefixes = append $prefixes (default `""` .) }}{{ end }}
  {{- $_ := set $settings "also-txt-prefix" $prefixes }}
{{- end }}
{{- $env := list }}
{{- range $i, $key := $v.alsoTxtKeys }}
  {{- $name := printf "ALSO_TXT_KEY_%d" $i }}
  {{- $env = append $env (include "route53.secretVariable" (list $name .secretName (.secretKey | default "aes-key")) | fromJson) }}
  {{- $_ := set $settings "also-txt-aes-key" (append (index $settings "also-txt-aes-key" | default list) (printf "$(%s)" $name)) }}
{{- end }}
{{- range $flag, $value := $settings }}
  {{- with include "route53.text" $value }}
    {{- $env = append $env (dict "name" (include "route53.variableOf" $flag) "value" .) }}
  {{- end }}
{{- end }}
{{- $env = concat $env (include "route53.copiedEnv" . | fromJsonArray) (include "route53.keyEnv" . | fromJsonArray) }}
{{- with $v.aws.region }}
  {{- $env = append $env (dict "name" "AWS_REGION" "value" .) }}
{{- end }}
{{- with $secret := $v.aws.credentialsSecretName }}
  {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
    {{- $env = append $env (include "route53.secretVariable" (list . $secret .) | fromJson) }}
  {{- end }}
{{- end }}
{{- /* Go aims at half of the limit, so that a command fits beside the sidecar. */}}
{{- with (($v.provider.webhook.resources).limits).memory }}
  {{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
  {{- $unit := regexFind "[A-Za-z]+$" (toString .) }}
  {{- $half := mulf (trimSuffix $unit (toString .)) (get $units $unit | default 0) 0.5 | int64 }}
  {{- if $half }}{{ $env = append $env (dict "name" "GOMEMLIMIT" "value" (toString $half)) }}{{ end }}
{{- end }}
{{- /* The user's variables come first, so that a setting can refer to one as $(NAME), and replace ours. */}}
{{- include "route53.union" (list "name" $v.provider.webhook.env $env) }}
{{- end }}

{{/* The variables that tell the sidecar of the controller's `copied` flags, after any of `env` to which they refer. */}}
{{- define "route53.copiedEnv" -}}
{{- $given := include "route53.flagValues" (list (include "route53.controllerArgs" . | fromYamlArray) .Values.env) | fromJson }}
{{- $defaults := dict "managed-record-types" (list "A" "AAAA" "CNAME") }}
{{- $copies := list }}
{{- range $flag, $row := .State.flags }}
  {{- with and (eq (get $row "to") "copied") (index $given $flag | default list | compact | default (index $defaults $flag)) }}
    {{- $copies = append $copies (dict "name" (include "route53.variableOf" $flag) "value" (join "\n" .)) }}
  {{- end }}
{{- end }}
{{- $referred := list }}
{{- range $variable := .Values.env }}
  {{- range list .name (print "VALUE_OF_" .name) }}
    {{- if contains (printf "$(%s)" .) (toJson $copies) }}{{ $referred = append $referred (set (omit $variable) "name" .) }}{{ end }}
  {{- end }}
{{- end }}
{{- concat $referred $copies | toJson }}
{{- end }}

{{/* The encryption key, which both containers read from one Secret. */}}
{{- define "route53.keyEnv" -}}
{{- with .Values.txtEncryption -}}
[{{ if .secretName }}{{ include "route53.secretVariable" (list "EXTERNAL_DNS_TXT_ENCRYPT_AES_KEY" .secretName .secretKey) }}{{ end }}]
{{- end }}
{{- end }}

{{/* Takes the names of a variable, a Secret and its key. */}}
{{- define "route53.secretVariable" -}}
{{ dict "name" (index . 0) "valueFrom" (dict "secretKeyRef" (dict "name" (index . 1) "key" (index . 2))) | toJson }}
{{- end }}

{{/* Takes a key and two lists of maps. Gives the first list, and those of the second that differ from all of it in that key. */}}
{{- define "route53.union" -}}
{{- $key := first . }}
{{- $all := index . 1 | default list }}
{{- $taken := list }}
{{- range $all }}{{ $taken = append $taken (get . $key) }}{{ end }}
{{- range last . }}
  {{- if not (has (get . $key) $taken) }}{{ $all = append $all . }}{{ end }}
{{- end }}
{{- toJson $all }}
{{- end }}
