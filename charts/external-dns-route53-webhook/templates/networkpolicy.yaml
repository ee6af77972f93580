{{- include "route53.resolve" . -}}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "route53.metadata" (dict "root" $) }}
spec:
  podSelector:
    matchLabels:
      {{- include "route53.selectorLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {protocol: TCP, port: 7979}
        - {protocol: TCP, port: 8080}
      {{- with .metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    {{- include "route53.egress" . | nindent 4 }}
{{- /* That of a Job is always there, since a Job may be created outside the release. */}}
{{- range $component := list "job" (and $.Values.preflight.zone "preflight") | compact }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "route53.metadata" (dict "root" $ "name" (include "route53.commandName" (list $ $component))) }}
spec:
  podSelector:
    matchLabels:
      {{- include "route53.commandLabels" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "route53.egress" $.Values.networkPolicy | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "route53.egress" -}}
# DNS, the API server, Route 53 and STS, none of which has a fixed address.
- ports:
    - {protocol: UDP, port: 53}
    - {protocol: TCP, port: 53}
    - {protocol: TCP, port: 443}
    - {protocol: TCP, port: 6443}
# The EKS Pod Identity agent.
- to:
    - ipBlock: {cidr: 169.254.170.23/32}
    - ipBlock: {cidr: "fd00:ec2::23/128"}
  ports:
    - {protocol: TCP, port: 80}
{{- with .extraEgress }}
{{- toYaml . | nindent 0 }}
{{- end }}
{{- end }}
