{{/* The controller's version, and what depends on it. */}}

{{/* Takes a tag, and gives the version in it as vX.Y.Z, or nothing. */}}
{{- define "route53.versionIn" -}}
{{- with regexFind `(^v?|[-_]v)\d+\.\d+(\.\d+)?` . | trimAll "-_v" -}}
{{- $parts := append (splitList "." .) "0" -}}
v{{ atoi (index $parts 0) }}.{{ atoi (index $parts 1) }}.{{ atoi (index $parts 2) }}
{{- end }}
{{- end }}

{{/* Sets image.tag if it is empty, and .State.version. */}}
{{- define "route53.chooseVersion" -}}
{{- $default := "v0.24.0" }}
{{- $image := .Values.image }}
{{- if and .State.official (not .State.seesCluster) (not $image.tag) (not (and $image.digest .Values.controllerVersion)) }}
  {{- fail "image.tag is not set, and where Helm sees no cluster a switch from the official chart would change the controller's version: set it to the tag that runs now, like v0.21.0; for a new install, set fromOfficialChart to false" }}
{{- end }}
{{- if not $image.tag }}
  {{- $_ := set $image "tag" (and .State.official (not $image.digest) .State.live.tag | default $default) }}
{{- end }}
{{- $version := include "route53.versionIn" (.Values.controllerVersion | default $image.tag) }}
{{- if and .State.official (not $version) }}
  {{- fail (printf "the controller's tag %q names no version, and the annotations that it reads depend on that: set controllerVersion, like v0.21.0" $image.tag) }}
{{- end }}
{{- $_ := set .State "version" ($version | default $default) }}
{{- if semverCompare "<0.15.0" .State.version }}
  {{- fail (printf "controller %s is too old, as a webhook's error may end it: set image.tag to v0.15.0 or later, or controllerVersion if the tag is not the controller's version" .State.version) }}
{{- end }}
{{- end }}

{{/* Sets .State.prefixes. A controller that stops reading an annotation deletes its record, and one that starts may change it. */}}
{{- define "route53.choosePrefixes" -}}
{{- $newer := "external-dns.kubernetes.io/" }}
{{- $older := "external-dns.alpha.kubernetes.io/" }}
{{- $version := .State.version }}
{{- $stated := index .State.settings "annotation-prefix" }}
{{- $both := and (not $stated) (semverCompare ">=0.22.0" $version) .Values.enableLegacyAnnotationPrefix }}
{{- with and .State.official .State.live }}
  {{- $ran := include "route53.versionIn" .tag | default $version }}
  {{- $read := join "" (index .flags "annotation-prefix") | default (semverCompare "<0.22.0" $ran | ternary $older $newer) }}
  {{- if and (eq $read $newer) (not (regexMatch "^[1tT]" (join "" (index .flags "enable-legacy-annotation-prefix")))) }}{{ $both = false }}{{ end }}
{{- end }}
{{- if hasKey .State "legacyPrefix" }}{{ $both = .State.legacyPrefix }}{{ end }}
{{- $first := $stated | default (semverCompare "<0.22.0" $version | ternary $older $newer) }}
{{- if and $both (semverCompare "<0.23.0" $version) }}
  {{- fail (printf "controller %s reads only one annotation prefix: set annotationPrefix to the one that your objects use, %s or %s" $version $older $newer) }}
{{- end }}
{{- if and (ne $first $older) (semverCompare "<0.20.0" $version) }}
  {{- fail (printf "controller %s reads only the prefix %s: remove annotationPrefix, or set image.tag to v0.20.0 or later" $version $older) }}
{{- end }}
{{- $_ := set .State "prefixes" (list $first (and $both $older) | compact | uniq) }}
{{- end }}

{{/* A controller exits at a flag that it lacks. */}}
{{- define "route53.validateVersion" -}}
{{- $version := .State.version }}
{{- $table := .Files.Get "files/controller-flags.yaml" | fromYaml }}
{{- range include "route53.controllerArgs" . | fromYamlArray | include "route53.parseArgs" | fromJsonArray }}
  {{- $span := index $table .flag | default dict }}
  {{- $origin := eq .flag "gateway-listener-sets" | ternary "enableGatewayListenerSets" "it from extraArgs" }}
  {{- if and $span.from (semverCompare (print "<" $span.from) $version) }}
    {{- fail (printf "controller %s has no --%s: remove %s, or set image.tag to %s or later" $version .flag $origin $span.from) }}
  {{- end }}
  {{- if and $span.until (semverCompare (print ">=" $span.until) $version) }}
    {{- fail (printf "controller %s has no --%s, which went in %s: remove %s, or keep image.tag at the version that you run" $version .flag $span.until $origin) }}
  {{- end }}
{{- end }}
{{- if and (eq .Values.registry "crd") (semverCompare "<0.22.0" $version) }}
  {{- fail (printf "controller %s has no crd registry: set registry to txt, or image.tag to v0.22.0 or later" $version) }}
{{- end }}
{{- end }}
