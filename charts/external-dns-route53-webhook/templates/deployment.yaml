{{- include "route53.validate" . -}}
{{- $v := .Values -}}

{{- define "route53.sidecar" -}}
{{- $webhook := .Values.provider.webhook -}}
- name: webhook
  image: {{ include "route53.image" (list $webhook.image .Chart.AppVersion) | quote }}
  imagePullPolicy: {{ $webhook.image.pullPolicy }}
  {{- if .Values.nativeSidecar }}
  restartPolicy: Always
  {{- end }}
  env:
    {{- include "route53.sidecarEnv" . | nindent 4 }}
  ports:
    - name: http-webhook
      containerPort: 8080
  {{- range $key, $value := pick $webhook "args" "startupProbe" "livenessProbe" "readinessProbe" "resources" "securityContext" }}
  {{- with $value }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with $webhook.extraVolumeMounts }}
  volumeMounts:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

apiVersion: apps/v1
kind: Deployment
{{ include "route53.metadata" (dict "root" . "annotations" $v.deploymentAnnotations) }}
spec:
  replicas: {{ $v.replicaCount }}
  revisionHistoryLimit: {{ $v.revisionHistoryLimit }}
  # Two pods at once would be two writers with one owner id.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "route53.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (dict) (include "route53.selectorLabels" . | fromYaml) ($v.podLabels | default dict) ($v.commonLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict) ($v.podAnnotations | default dict) (dict "kubectl.kubernetes.io/default-container" "webhook") | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "route53.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      # A Service named external-dns would add EXTERNAL_DNS_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ $v.terminationGracePeriodSeconds }}
      {{- range $key, $value := pick $v "imagePullSecrets" "priorityClassName" "nodeSelector" "affinity" "tolerations" "topologySpreadConstraints" "dnsPolicy" "dnsConfig" "hostAliases" }}
      {{- with $value }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with $v.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $v.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if $v.nativeSidecar }}
      initContainers:
        {{- include "route53.sidecar" . | nindent 8 }}
      {{- end }}
      containers:
        {{- if not $v.nativeSidecar }}
        {{- include "route53.sidecar" . | nindent 8 }}
        {{- end }}
        - name: external-dns
          image: {{ include "route53.image" (list $v.image "") | quote }}
          imagePullPolicy: {{ $v.image.pullPolicy }}
          args:
            {{- include "route53.controllerArgs" . | nindent 12 }}
          {{- with concat ($v.env | default list) (include "route53.keyEnv" . | fromJsonArray) }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: http
              containerPort: 7979
          {{- range $key, $value := pick $v "livenessProbe" "readinessProbe" "resources" "securityContext" }}
          {{- with $value }}
          {{- dict $key . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          {{- with $v.extraVolumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
