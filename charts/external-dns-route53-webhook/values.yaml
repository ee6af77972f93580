# A value that the official external-dns chart also has keeps its name.
# Required: txtOwnerId, policy and provider.webhook.image.repository.

# Keep the official chart's object names and selector, and hand the sidecar what
# extraArgs, env and the mounts gave the controller for AWS. Left empty, it follows
# the release's Deployment or, where Helm sees none, is true if provider.name is aws.
fromOfficialChart:
# In a switch, the values that the official chart ignored and that are meant to count now, like
# [aws.zoneType]. Under helm template, set it to all once the switch is made.
confirmedValues: []
# Not a setting. It is missing if --reuse-values has put an earlier chart's defaults in place of these.
defaultsSince: 0.3.0

## Given to both containers

# Names this installation in its claims. When migrating, keep the one in use.
txtOwnerId:
# sync, upsert-only (no deletes) or create-only.
policy:
# Log each change instead of making it.
dryRun: false
# txt, noop, dynamodb or crd. With any but txt the sidecar is a plain provider.
registry: txt
# How claims are named. Set at most one of the prefix and the suffix.
txtPrefix: ""
txtSuffix: ""
txtWildcardReplacement: ""
txtEncryption:
  # Encrypt the claims that are written.
  enabled: false
  # An existing Secret with the 32-byte key. Without `enabled`, it only decrypts.
  secretName: ""
  secretKey: aes-key
domainFilters: []
excludeDomains: []
# Either of these overrides the two lists above.
regexDomainFilter: ""
regexDomainExclusion: ""
# Read only annotations with this prefix, which ends in a slash.
annotationPrefix: ""
# Without an annotationPrefix, read external-dns.alpha.kubernetes.io/ as well as
# external-dns.kubernetes.io/. The controller's default changed in v0.22, and
# under policy sync it drops the records of annotations that it no longer reads.
enableLegacyAnnotationPrefix: true
# Read objects in one namespace: sourceNamespace, or else the release's.
namespaced: false
sourceNamespace: ""
logLevel: info
logFormat: text

## The sidecar

# Claims under these count too: a neighbour's, or our former ones. The prefix "" is no prefix.
alsoTxtPrefixes: []
alsoTxtSuffixes: []
# So do claims under these keys, each the secretName and secretKey (aes-key) of an existing Secret.
alsoTxtKeys: []
# Claim a wanted record that nobody owns: never, matching or always.
adopt: never
# Tells this cluster from others with the same txtOwnerId, so that each leaves the other's records
# as they are. Without it, an automatic id keeps them from deleting each other's.
clusterId: ""
# Take wanted names from these owners, each OWNER or OWNER/CLUSTER.
takeOverFrom: []
# Where an object's take-over annotation counts: all, off, or a list of namespaces. There,
# whoever can annotate an object can take another cluster's live name.
takeOverAnnotation: "off"
# Keep a deleted record this long, released for any sidecar that wants it.
deleteGrace: 0s
# From 0 to 255: make every A, AAAA and CNAME with no routing of its own a
# weighted member. 0 drains this cluster; "" leaves records unweighted.
clusterWeight: ""
# A URL that reaches this cluster alone, like https://blue.example.net/healthz. The sidecar makes
# a Route 53 health check of it for the routed records that have none. AWS bills each check.
clusterHealthCheck: ""
# How many checks the annotation webhook-health-check may make. 0 turns it off.
healthCheckAnnotationLimit: 0
# Hold deletes that take more than both of these, and any whose object still names the host.
# With a percent of 100 no new hold begins. See docs/deletes.md.
deletionGuard:
  names: 20
  percent: 50
  # Also apply both to the names that went within this time, less those that came. 0s is off.
  window: 1h
  # Also apply the two thresholds to each zone or namespace alone. none turns that off.
  by: [zone, namespace]
# Let the deletes held under these ids go ahead. An id left here approves nothing later.
approveDeletes: []
# The record of changes that history and undo read, and from which a restarted
# sidecar rebuilds the deletion guard's window. See docs/design/journal.md.
journal:
  enabled: true
  # configmap:NAMESPACE/NAME, or file:PATH on a volume. By default the ConfigMap
  # RELEASE-journal beside the pod. The sidecar creates it, so no upgrade resets it.
  location: ""
# The sidecar's status, where kubectl get shows it. See docs/design/kubernetes.md.
publishStatus:
  enabled: true
  # configmap:NAMESPACE/NAME. By default RELEASE-status beside the pod. The sidecar creates it.
  location: ""
# Scan each zone in full at least this often.
zoneRescanInterval: 10m
# What a foreign claim takes out of the cache: name or zone.
invalidateOnForeign: name
# Report problems as events on the object concerned.
kubeEvents: true

aws:
  # Selects the partition and the STS endpoint: set it in China and GovCloud.
  region: ""
  # An existing Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Leave
  # it empty with IRSA or EKS Pod Identity.
  credentialsSecretName: ""
  # Shared-config profiles. Mount the file with provider.webhook.extraVolumeMounts.
  profiles: []
  assumeRole: ""
  assumeRoleExternalId: ""
  # Reach single zones through a role, each ZONE=ARN, with the zone's id or name.
  zoneRoles: []
  zoneIds: []
  # public, private, or empty for both.
  zoneType: ""
  # Each KEY or KEY=VALUE.
  zoneTags: []
  # Also use the zones above a domain filter.
  zoneMatchParent: false
  evaluateTargetHealth: true
  preferCNAME: false
  # The hosted zone ids of alias targets that the sidecar does not know, each SUFFIX=ID.
  aliasZones: []
  # The rates to keep to in each account. Divide them among clusters that share one.
  requestsPerSecond: 10
  changesPerSecond: 100
  apiRetries: 3
  batchChangeSize: 1000
  batchChangeInterval: 0s
  zonesCacheDuration: 0s

# Start the sidecar first and stop it last. Set false before Kubernetes 1.29.
nativeSidecar: true
# Hold the controller back until the sidecar has read the zones, for at most this long. 0 or
# false turns that off. By default 5m, but off if extraContainers would be held back too.
waitForZones:

# Run a command once, as a Job with the sidecar's image, identity, settings and journal.
job:
  # Like [retire, --from=blue, "*.example.com", --yes].
  command: []
  # Required with --yes: a time, like 2026-01-02 15:04 UTC. A Job that starts later does nothing.
  until: ""
  # Change this to run the same command again.
  id: ""
  podLabels: {}
  # Added to podAnnotations, as to keep a service mesh's proxy out.
  podAnnotations: {}

# The pod of helm test, which runs preflight with the sidecar's credentials.
preflight:
  # The id of the hosted zone to test in. Without it the chart has no test. See docs/design/preflight.md.
  zone: ""
  podLabels: {}
  # Added to podAnnotations, as to keep a service mesh's proxy out.
  podAnnotations: {}

provider:
  # webhook or aws. The sidecar runs with either.
  name: webhook
  webhook:
    image:
      # A released chart names its own image. From a checkout, build one: see docs/install.md.
      repository:
      # The chart's appVersion by default.
      tag:
      # sha256:..., which then decides what is pulled.
      digest: ""
      pullPolicy: IfNotPresent
    # Further variables and arguments. kubectl exec sees the variables only.
    env: []
    args: []
    extraVolumeMounts: []
    # The request fits 10,000 record sets. The limit fits 100,000, with room for
    # a subcommand that reads them all again. GOMEMLIMIT is half the limit.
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
      runAsUser: 65532
      runAsGroup: 65532
      capabilities:
        drop: [ALL]
    # /healthz never depends on AWS, so an outage there restarts nothing.
    startupProbe:
      httpGet: {path: /healthz, port: http-webhook}
      periodSeconds: 1
      failureThreshold: 60
    livenessProbe:
      httpGet: {path: /healthz, port: http-webhook}
      periodSeconds: 10
      timeoutSeconds: 5
      failureThreshold: 3
    # /readyz waits for the zones, so helm --wait notices missing IAM rights.
    readinessProbe:
      httpGet: {path: /readyz, port: http-webhook}
      periodSeconds: 5
      timeoutSeconds: 5
      failureThreshold: 3
    service:
      port: 8080
    # Replaces serviceMonitor's settings of an endpoint, for the sidecar's.
    serviceMonitor: {}

## The controller

image:
  repository: registry.k8s.io/external-dns/external-dns
  # v0.15.0 or later. By default v0.24.0; a release from the official chart keeps the tag that it runs.
  tag:
  digest: ""
  pullPolicy: IfNotPresent
# The controller's version, if its tag does not tell. It decides the flags and RBAC.
controllerVersion: ""
sources:
  - service
  - ingress
interval: 1m
triggerLoopOnEvent: false
labelFilter: ""
annotationFilter: ""
ingressClasses: []
serviceTypeFilter: []
# By default A, AAAA and CNAME. The sidecar is told, as it is of such flags in extraArgs and env.
managedRecordTypes: []
gatewayNamespace: ""
enableGatewayListenerSets: false
# Further flags, as a list or a map, in which Helm's templates are expanded.
extraArgs:
env: []
extraVolumeMounts: []
# No limit: the controller's memory follows the number of objects in the cluster.
resources:
  requests:
    cpu: 20m
    memory: 128Mi
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  capabilities:
    drop: [ALL]
livenessProbe:
  httpGet: {path: /healthz, port: http}
  initialDelaySeconds: 10
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 3
readinessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 3

## The pod

# Objects are named after the release, unless fullnameOverride is set.
fullnameOverride: ""
nameOverride: ""
namespaceOverride: ""
commonLabels: {}
deploymentAnnotations: {}
podAnnotations: {}
podLabels: {}
# 0 or 1: external-dns has no leader election.
replicaCount: 1
revisionHistoryLimit: 10
# Only Recreate: two pods at once would be two writers.
deploymentStrategy:
  type: Recreate
# By default global.imagePullSecrets.
imagePullSecrets: []
automountServiceAccountToken: true
shareProcessNamespace: false
podSecurityContext:
  runAsNonRoot: true
  fsGroup: 65534
  seccompProfile:
    type: RuntimeDefault
# The controller stops first; the sidecar then needs up to 20s for a batch in flight.
terminationGracePeriodSeconds: 45
priorityClassName: ""
nodeSelector: {}
affinity: {}
tolerations: []
topologySpreadConstraints: []
dnsPolicy: ""
dnsConfig: {}
hostAliases: []
extraVolumes: []
initContainers: []
extraContainers: []
# A Secret of these files, mounted in both containers. Prefer extraVolumes and a Secret of your own.
secretConfiguration:
  enabled: false
  mountPath: ""
  subPath: ""
  data: {}

serviceAccount:
  create: true
  name: ""
  labels: {}
  # For IRSA: eks.amazonaws.com/role-arn. EKS Pod Identity needs none.
  annotations: {}
  automountServiceAccountToken:

rbac:
  create: true
  # Rules for sources that docs/design/chart.md does not list.
  additionalPermissions: []

## Monitoring and network

service:
  enabled: true
  annotations: {}
  port: 7979
  ipFamilies: []
  ipFamilyPolicy:

serviceMonitor:
  enabled: false
  additionalLabels: {}
  annotations: {}
  namespace: ""
  targetLabels: []
  interval: ""
  scrapeTimeout: ""
  scheme: ""
  tlsConfig: {}
  bearerTokenFile: ""
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  additionalLabels: {}
  # Added to every alert, for routing.
  alertLabels: {}
  # The names of alerts to leave out.
  disabled: []
  # The label matchers of this release's series. The default fits the ServiceMonitor.
  selector: ""
  # Keep this well above `interval`.
  maxSyncAgeSeconds: 900
  runbookUrl: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md

# A ConfigMap for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

networkPolicy:
  enabled: false
  # Who may read the metrics, as NetworkPolicy peers. Empty means anyone.
  metricsFrom: []
  # Rules beside DNS, ports 443 and 6443, and the EKS Pod Identity agent.
  extraEgress: []
