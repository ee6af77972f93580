{{/* Reading and writing command-line arguments. */}}

{{/* Sets .State.arguments from extraArgs, a list or a map, with Helm's templates expanded. */}}
{{- define "route53.readExtraArgs" -}}
{{- $typed := .Values.extraArgs | default list }}
{{- if kindIs "map" $typed }}
  {{- $typed = list }}
  {{- range $flag, $value := .Values.extraArgs }}
    {{- $typed = concat $typed (include "route53.flag" (list $flag $value) | fromJsonArray) }}
  {{- end }}
{{- end }}
{{- $args := list }}
{{- $previous := "" }}
{{- range $arg := $typed }}
  {{- /* Some official charts write an item into YAML unquoted, so users add quotes of their own. */}}
  {{- if regexMatch `^("--.*"|'--.*')$` $arg }}{{ $arg = print "- " $arg | fromYamlArray | first }}{{ end }}
  {{- if contains "{{" $arg }}
    {{- if or (regexMatch `^--[a-z-]*template=` $arg) (regexMatch `^--[a-z-]*template$` $previous) }}
      {{- $arg = include "route53.expandIfHelms" (list $ $arg) }}
    {{- else }}
      {{- $arg = tpl $arg $ }}
    {{- end }}
  {{- end }}
  {{- $args = append $args $arg }}
  {{- $previous = $arg }}
{{- end }}
{{- $_ := set .State "arguments" (include "route53.parseArgs" (compact $args) | fromJsonArray) }}
{{- end }}

{{/*
Takes the root and a text that may be another program's template, as --fqdn-template is.
It is Helm's if one action quotes the braces of another, or if it uses what only Helm has.
*/}}
{{- define "route53.expandIfHelms" -}}
{{- $text := last . }}
{{- $code := regexReplaceAll "`[^`]*`|\"[^\"]*\"" $text `""` }}
{{- $field := `\{\{([^}]*[\s(-])?\$?\.` }}
{{- if or (regexMatch `\{\{[^}]*\{\{` $text) (regexMatch (print $field `(Values|Release|Chart|Capabilities|Files|Template)\b|\{\{[^}]*\b(include|tpl) `) $code) }}
  {{- if regexMatch (print $field `(Name|Namespace|Kind|APIVersion|Labels|Annotations|ObjectMeta|Spec|Status)\b`) $code }}
    {{- fail (printf "%s mixes Helm's template with the controller's, which Helm would expand to nothing: quote the controller's part, like {{`{{.Name}}`}}" $text) }}
  {{- end }}
  {{- tpl $text (first .) }}
{{- else }}
  {{- $text }}
{{- end }}
{{- end }}

{{/* Takes arguments, and gives each flag's name, its value ("true" or "false" for a switch), and the arguments that set it. */}}
{{- define "route53.parseArgs" -}}
{{- $parsed := list }}
{{- $open := dict }}
{{- range $arg := . }}
  {{- $name := regexFind `^--[^=]+` $arg }}
  {{- if and $open (not $name) }}
    {{- $_ := set $open "value" $arg }}
    {{- $_ := set $open "args" (append $open.args $arg) }}
    {{- $open = dict }}
  {{- else if contains "=" $arg }}
    {{- $parsed = append $parsed (dict "flag" (trimPrefix "--" $name) "value" (trimPrefix (print $name "=") $arg) "args" (list $arg)) }}
    {{- $open = dict }}
  {{- else }}
    {{- $open = dict "flag" ($name | trimPrefix "--" | trimPrefix "no-") "value" (hasPrefix "--no-" $name | not | toString) "args" (list $arg) }}
    {{- $parsed = append $parsed $open }}
  {{- end }}
{{- end }}
{{- toJson $parsed }}
{{- end }}

{{/* Takes a container's arguments and variables, and maps each flag that they set to its values. An argument outranks a variable. */}}
{{- define "route53.flagValues" -}}
{{- $values := dict }}
{{- range first . | default list | include "route53.parseArgs" | fromJsonArray }}
  {{- $_ := set $values .flag (append (index $values .flag | default list) .value) }}
{{- end }}
{{- range last . }}
  {{- $flag := include "route53.flagOf" .name }}
  {{- if and $flag (not (hasKey $values $flag)) }}
    {{- $_ := set $values $flag (include "route53.variableText" . | splitList "\n") }}
  {{- end }}
{{- end }}
{{- toJson $values }}
{{- end }}

{{/* Takes a variable, and gives its value. For one that only the kubelet knows, it gives a reference to VALUE_OF_NAME. */}}
{{- define "route53.variableText" -}}
{{ if .valueFrom }}$(VALUE_OF_{{ .name }}){{ else }}{{ .value | default "" | trimSuffix "\n" }}{{ end }}
{{- end }}

{{- define "route53.variableOf" -}}
EXTERNAL_DNS_{{ . | upper | replace "-" "_" }}
{{- end }}

{{/* Takes a variable's name, and gives its flag, or nothing. */}}
{{- define "route53.flagOf" -}}
{{ if hasPrefix "EXTERNAL_DNS_" . }}{{ trimPrefix "EXTERNAL_DNS_" . | lower | replace "_" "-" }}{{ end }}
{{- end }}

{{/* Takes a flag's name and value, and gives the arguments that set it. */}}
{{- define "route53.flag" -}}
{{- $flag := first . }}
{{- $value := last . }}
{{- $args := list }}
{{- if kindIs "invalid" $value }}
  {{- $args = list (print "--" $flag) }}
{{- else if kindIs "bool" $value }}
  {{- $args = list (print (ternary "--" "--no-" $value) $flag) }}
{{- else }}
  {{- range ternary $value (list $value) (kindIs "slice" $value) }}
    {{- $args = append $args (print "--" $flag "=" (include "route53.text" .)) }}
  {{- end }}
{{- end }}
{{- toJson $args }}
{{- end }}

{{/* A value as text. JSON keeps a large number out of exponent form. */}}
{{- define "route53.text" -}}
{{ if kindIs "string" . }}{{ . }}{{ else if kindIs "slice" . }}{{ join "\n" . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}
