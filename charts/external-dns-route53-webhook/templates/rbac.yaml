{{- include "route53.resolve" . -}}
{{- /*
Both containers use the one service account. To the controller's rights the
sidecar adds only the creation of events, its journal and its status.
*/}}
{{- if .Values.rbac.create }}
{{- $v := .Values }}

{{- /* What each source reads, as GROUP/RESOURCE. */}}
{{- $gateway := "gateway.networking.k8s.io" }}
{{- $istio := list "/services" "networking.k8s.io/ingresses" "networking.istio.io/gateways" }}
{{- $reads := dict
  "service" (list "/services" "/pods" "discovery.k8s.io/endpointslices")
  "ingress" (list "networking.k8s.io/ingresses")
  "crd" (list "externaldns.k8s.io/dnsendpoints")
  "pod" (list "/pods" "/nodes")
  "node" (list "/nodes")
  "istio-gateway" $istio
  "istio-virtualservice" (append $istio "networking.istio.io/virtualservices")
  "ambassador-host" (list "/services" "getambassador.io/hosts")
  "contour-httpproxy" (list "projectcontour.io/httpproxies")
  "f5-transportserver" (list "cis.f5.com/transportservers")
  "f5-virtualserver" (list "cis.f5.com/virtualservers")
  "gloo-proxy" (list "/services" "networking.k8s.io/ingresses" "gloo.solo.io/proxies" "gateway.solo.io/gateways" "gateway.solo.io/virtualservices")
  "kong-tcpingress" (list "configuration.konghq.com/tcpingresses")
  "openshift-route" (list "route.openshift.io/routes")
  "skipper-routegroup" (list "zalando.org/routegroups")
  "traefik-proxy" list
  "connector" list
  "empty" list
  "fake" list }}
{{- range $group := list "traefik.io" "traefik.containo.us" }}
  {{- range list "ingressroutes" "ingressroutetcps" "ingressrouteudps" }}
    {{- $_ := set $reads "traefik-proxy" (append (index $reads "traefik-proxy") (print $group "/" .)) }}
  {{- end }}
{{- end }}
{{- $flags := include "route53.flagValues" (list (include "route53.controllerArgs" . | fromYamlArray) $v.env) | fromJson }}
{{- $types := index $flags "service-type-filter" }}
{{- if semverCompare "<0.18.0" .State.version }}
  {{- $_ := set $reads "service" (append $reads.service "/endpoints") }}
{{- end }}
{{- if or (not $types) (has "NodePort" $types) (semverCompare "<0.19.0" .State.version) }}
  {{- $_ := set $reads "service" (append $reads.service "/nodes") }}
{{- end }}
{{- range list "httproute" "grpcroute" "tlsroute" "tcproute" "udproute" }}
  {{- $route := list "/namespaces" (print $gateway "/gateways") (print $gateway "/" . "s") }}
  {{- if $v.enableGatewayListenerSets }}{{ $route = append $route (print $gateway "/listenersets") }}{{ end }}
  {{- $_ := set $reads (print "gateway-" .) $route }}
{{- end }}
{{- /* These are read across the cluster even by a namespaced controller. */}}
{{- $wide := list "/nodes" "/namespaces" (print $gateway "/gateways") (print $gateway "/listenersets") }}

{{- $resources := list }}
{{- range $v.sources }}
  {{- if hasKey $reads . }}
    {{- $resources = concat $resources (get $reads .) }}
  {{- else if not $v.rbac.additionalPermissions }}
    {{- fail (printf "the chart has no RBAC rules for the source %q: check its spelling, or give its rules in rbac.additionalPermissions" .) }}
  {{- end }}
{{- end }}

{{- $clusterRules := list }}
{{- $rules := list }}
{{- range $resources | uniq | sortAlpha }}
  {{- $parts := splitList "/" . }}
  {{- $rule := dict "apiGroups" (initial $parts) "resources" (rest $parts) "verbs" (list "get" "list" "watch") }}
  {{- if has . $wide }}{{ $clusterRules = append $clusterRules $rule }}{{ else }}{{ $rules = append $rules $rule }}{{ end }}
{{- end }}
{{- $ours := list "externaldns.k8s.io" }}
{{- if has "crd" $v.sources }}
  {{- $rules = append $rules (dict "apiGroups" $ours "resources" (list "dnsendpoints/status") "verbs" (list "update")) }}
{{- end }}
{{- if index .State.settings "kube-events" }}
  {{- $rules = append $rules (dict "apiGroups" (list "events.k8s.io") "resources" (list "events") "verbs" (list "create")) }}
{{- end }}
{{- $rules = concat $rules ($v.rbac.additionalPermissions | default list) }}

{{- /* Roles outside the release's namespace have that namespace in their name, so that two releases can coexist. */}}
{{- $namespace := include "route53.namespace" . }}
{{- $fullname := include "route53.fullname" . }}
{{- $name := printf "%s:%s" $namespace $fullname }}
{{- $main := ternary (dict "name" $fullname "binding" (print $fullname "-viewer")) (dict "name" $name) .State.official }}
{{- $roles := list (merge (dict "rules" (concat $clusterRules $rules)) $main) }}
{{- if $v.namespaced }}
  {{- $roles = list (dict "name" $name "rules" $clusterRules) (merge (dict "rules" $rules "namespace" (include "route53.sourceNamespace" .)) $main) }}
{{- end }}
{{- if eq $v.registry "crd" }}
  {{- $records := list
    (dict "apiGroups" $ours "resources" (list "dnsrecords") "verbs" (list "get" "list" "watch" "create" "update" "delete"))
    (dict "apiGroups" $ours "resources" (list "dnsrecords/status") "verbs" (list "update")) }}
  {{- $roles = append $roles (dict "name" (print $name ":registry") "rules" $records "namespace" $namespace) }}
{{- end }}
{{- with include "route53.journal" . | include "route53.configMapAt" | fromJsonArray }}
  {{- /* The sidecar creates it by server-side apply, which takes patch and create, and obeys resourceNames. */}}
  {{- $rule := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (rest .) "verbs" (list "get" "create" "patch" "update") }}
  {{- $roles = append $roles (dict "name" (print $name ":journal") "rules" (list $rule) "namespace" (first .)) }}
{{- end }}
{{- with include "route53.statusLocation" . | include "route53.configMapAt" | fromJsonArray }}
  {{- $rule := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (rest .) "verbs" (list "get" "create" "patch") }}
  {{- $roles = append $roles (dict "name" (print $name ":status") "rules" (list $rule) "namespace" (first .)) }}
{{- end }}

{{- range $roles }}
{{- if .rules }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $place := dict "root" $ "namespace" .namespace "clusterScoped" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "route53.metadata" (set $place "name" .name) }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "route53.metadata" (set $place "name" (.binding | default .name)) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "route53.serviceAccountName" $ | quote }}
    namespace: {{ $namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
