# Values that the official chart ignores, though one may well have written them for it: they are named
# after a flag of external-dns, or a later official chart has them. In a switch they start to count.
#
#   flag      The controller's flag. If the running one has it, the value changes nothing.
#   default   The value's default, unless it is empty or false.
#   since     The controller version from which the official chart reads it. Where Helm sees the release, it compares the flags.

dryRun: {flag: dry-run}
txtWildcardReplacement: {flag: txt-wildcard-replacement}
txtEncryption.enabled: {flag: txt-encrypt-enabled}
regexDomainFilter: {flag: regex-domain-filter}
regexDomainExclusion: {flag: regex-domain-exclusion}
ingressClasses: {flag: ingress-class}
serviceTypeFilter: {flag: service-type-filter}

aws.region: {}
aws.credentialsSecretName: {}
aws.profiles: {flag: aws-profile}
aws.assumeRole: {flag: aws-assume-role}
aws.assumeRoleExternalId: {flag: aws-assume-role-external-id}
aws.zoneIds: {flag: zone-id-filter}
aws.zoneType: {flag: aws-zone-type}
aws.zoneTags: {flag: aws-zone-tags}
aws.zoneMatchParent: {flag: aws-zone-match-parent}
aws.evaluateTargetHealth: {flag: aws-evaluate-target-health, default: true}
aws.preferCNAME: {flag: aws-prefer-cname}
aws.apiRetries: {flag: aws-api-retries, default: 3}
aws.batchChangeSize: {flag: aws-batch-change-size, default: 1000}
aws.batchChangeInterval: {flag: aws-batch-change-interval, default: 0s}
aws.zonesCacheDuration: {flag: aws-zones-cache-duration, default: 0s}

labelFilter: {flag: label-filter, since: v0.15.1}
managedRecordTypes: {flag: managed-record-types, since: v0.15.1}
annotationFilter: {flag: annotation-filter, since: v0.19.0}
gatewayNamespace: {flag: gateway-namespace, since: v0.19.0}
sourceNamespace: {flag: namespace, since: v0.22.0}
enableGatewayListenerSets: {flag: gateway-listener-sets, since: v0.22.0}
namespaceOverride: {since: v0.22.0}
