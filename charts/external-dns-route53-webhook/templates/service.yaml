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
      port: 7979
      targetPort: 7979
    - name: http-webhook
      port: 8080
      targetPort: 8080
