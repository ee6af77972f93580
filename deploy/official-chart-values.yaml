# Adds the sidecar to the official external-dns chart. See docs/install.md.
#
# That chart gives the sidecar none of its settings. Each YAML anchor (&name)
# below is repeated in the sidecar's variables (*name), so edit the values here:
# --set, or a second values file, would change only the controller.

txtOwnerId: &owner my-cluster
policy: &policy upsert-only
txtPrefix: &prefix ""
txtSuffix: &suffix ""
# What your objects' annotations start with. The controller's default has been
# external-dns.kubernetes.io/ since v0.22.
annotationPrefix: &annotations external-dns.alpha.kubernetes.io/

# Both containers read these variables. Set the domain filters here, not in
# domainFilters or excludeDomains, and a dry run here, not in extraArgs: the
# controller's --dry-run does not stop the sidecar's writes.
env:
  - &dryRun
    name: EXTERNAL_DNS_DRY_RUN
    value: "false"
  - &domains
    name: EXTERNAL_DNS_DOMAIN_FILTER
    value: |- # one on each line
      example.com

image:
  tag: v0.24.0

serviceAccount:
  annotations: {}
  # eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/external-dns

rbac:
  additionalPermissions:
    - apiGroups: [events.k8s.io]
      resources: [events]
      verbs: [create]
    # The journal. That chart grants this name in every namespace: see docs/journal.md.
    - apiGroups: [""]
      resources: [configmaps]
      resourceNames: [external-dns-journal]
      verbs: [get, create, patch, update]

extraArgs:
  - --webhook-provider-url=http://127.0.0.1:8888

provider:
  name: webhook
  webhook:
    image:
      repository: registry.example.com/external-dns-route53-webhook
      tag: v0.2.0
    env:
      - {name: EXTERNAL_DNS_TXT_OWNER_ID, value: *owner}
      - {name: EXTERNAL_DNS_POLICY, value: *policy}
      - {name: EXTERNAL_DNS_TXT_PREFIX, value: *prefix}
      - {name: EXTERNAL_DNS_TXT_SUFFIX, value: *suffix}
      - {name: EXTERNAL_DNS_ANNOTATION_PREFIX, value: *annotations}
      - *dryRun
      - *domains
      - name: POD_NAMESPACE
        valueFrom:
          fieldRef: {fieldPath: metadata.namespace}
      - name: EXTERNAL_DNS_JOURNAL
        value: configmap:$(POD_NAMESPACE)/external-dns-journal
      - name: GOMEMLIMIT
        valueFrom:
          resourceFieldRef: {resource: limits.memory, divisor: "1"}
    readinessProbe:
      httpGet:
        path: /readyz
    resources:
      requests:
        cpu: 20m
        memory: 96Mi
      limits:
        memory: 512Mi
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      capabilities:
        drop: [ALL]
