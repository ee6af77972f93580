# The flags that the sidecar has, and where each comes from and goes.
#
#   value     The chart value that sets it, if there is one.
#   default   That value's default, unless it is empty or false.
#   kind      switch or list. Any other flag takes one value.
#   to        both: the two containers must agree on it.
#             either: both understand it, and one may have it alone.
#             dynamodb: the controller needs it too, with that registry.
#             copied: the controller has it as it was given, and the sidecar gets a copy.
#             Any other flag is the sidecar's alone.
#   instead   The value to name when the flag is refused, and in a fix, if that is not `value`.
#   known     The value to name in a fix, for a flag that is not refused.

txt-owner-id: {value: txtOwnerId, to: both}
policy: {value: policy, to: both}
dry-run: {value: dryRun, kind: switch, to: both}
registry: {value: registry, default: txt, to: both}
txt-prefix: {value: txtPrefix, to: both}
txt-suffix: {value: txtSuffix, to: both}
txt-wildcard-replacement: {value: txtWildcardReplacement, to: both}
txt-encrypt-enabled: {value: txtEncryption.enabled, kind: switch, to: both}
txt-encrypt-aes-key: {instead: txtEncryption.secretName, to: both}
domain-filter: {value: domainFilters, kind: list, to: both}
exclude-domains: {value: excludeDomains, kind: list, to: both}
regex-domain-filter: {value: regexDomainFilter, to: both}
regex-domain-exclusion: {value: regexDomainExclusion, to: both}
namespace: {instead: namespaced and sourceNamespace, kind: list, to: both}
annotation-prefix: {value: annotationPrefix, to: both}

log-level: {value: logLevel, default: info, to: either}
log-format: {value: logFormat, default: text, to: either}
migrate-from-txt-owner: {instead: takeOverFrom, to: either}
crd-source-apiversion: {to: either}
crd-source-kind: {to: either}
kubeconfig: {to: either}

managed-record-types: {known: managedRecordTypes, kind: list, to: copied}
exclude-record-types: {kind: list, to: copied}
events-emit: {kind: list, to: copied}
interval: {instead: interval, to: copied}

aws-profile: {value: aws.profiles, kind: list, to: dynamodb}
aws-assume-role: {value: aws.assumeRole, to: dynamodb}
aws-assume-role-external-id: {value: aws.assumeRoleExternalId, to: dynamodb}
aws-api-retries: {value: aws.apiRetries, default: 3, to: dynamodb}

also-txt-prefix: {value: alsoTxtPrefixes, kind: list}
also-txt-suffix: {value: alsoTxtSuffixes, kind: list}
also-txt-aes-key: {instead: alsoTxtKeys, kind: list}
adopt: {value: adopt, default: never}
cluster-id: {value: clusterId}
take-over-from: {value: takeOverFrom, kind: list}
delete-grace: {value: deleteGrace, default: 0s}
cluster-weight: {value: clusterWeight}
take-over-annotation: {value: takeOverAnnotation, default: "off", kind: list}
cluster-health-check: {value: clusterHealthCheck}
health-check-annotation-limit: {value: healthCheckAnnotationLimit}
publish-status: {instead: publishStatus.location}
deletion-guard-names: {value: deletionGuard.names, default: 20}
deletion-guard-percent: {value: deletionGuard.percent, default: 50}
deletion-guard-window: {value: deletionGuard.window, default: 1h}
deletion-guard-by: {value: deletionGuard.by, default: [zone, namespace], kind: list}
approve-deletes: {value: approveDeletes, kind: list}
journal: {instead: journal.location}
zone-rescan-interval: {value: zoneRescanInterval, default: 10m}
invalidate-on-foreign: {value: invalidateOnForeign, default: name}
kube-events: {value: kubeEvents, default: true, kind: switch}
zone-id-filter: {value: aws.zoneIds, kind: list}
aws-zone-role: {value: aws.zoneRoles, kind: list}
aws-zone-type: {value: aws.zoneType}
aws-zone-tags: {value: aws.zoneTags, kind: list}
aws-zone-match-parent: {value: aws.zoneMatchParent, kind: switch}
aws-evaluate-target-health: {value: aws.evaluateTargetHealth, default: true, kind: switch}
aws-prefer-cname: {value: aws.preferCNAME, kind: switch}
aws-alias-zone: {value: aws.aliasZones, kind: list}
aws-requests-per-second: {value: aws.requestsPerSecond, default: 10}
aws-changes-per-second: {value: aws.changesPerSecond, default: 100}
aws-batch-change-size: {value: aws.batchChangeSize, default: 1000}
aws-batch-change-size-bytes: {}
aws-batch-change-size-values: {}
aws-batch-change-interval: {value: aws.batchChangeInterval, default: 0s}
aws-zones-cache-duration: {value: aws.zonesCacheDuration, default: 0s}
controller-pod: {}
chart: {kind: switch}
request-deadline: {}
max-body-size: {}
