{{- include "route53.resolve" . -}}
{{- if .Values.service.enabled }}
apiVersion: v1
kind: Service
{{ include "route53.metadata" (dict "root" . "annotations" .Values.service.annotations) }}
spec:
  # It serves only metrics, which matter most while the pod is not ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "route53.selectorLabels" . | nindent 4 }}
  # By number: not every Kubernetes version resolves the name of a native sidecar's port.
  ports:
    - name: http
      port: {{ include "route53.text" .Values.service.port | atoi }}
      targetPort: 7979
    - name: http-webhook
      port: {{ include "route53.text" .Values.provider.webhook.service.port | atoi }}
      targetPort: 8080
  {{- include "route53.fields" (pick .Values.service "ipFamilies" "ipFamilyPolicy") | indent 2 }}
{{- end }}
