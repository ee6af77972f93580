# Gives every setting of the sidecar a value other than its default.
txtOwnerId: green
policy: upsert-only
dryRun: true
registry: noop
txtPrefix: "%{record_type}-claim."
txtWildcardReplacement: star
txtEncryption: {enabled: true, secretName: claims, secretKey: key}
domainFilters: [example.com, example.org]
excludeDomains: [internal.example.com]
regexDomainFilter: '^[a-z]{1,9}\.example\.com$'
regexDomainExclusion: '^x\.'
annotationPrefix: dns.example.com/
namespaced: true
sourceNamespace: shop
logLevel: debug
logFormat: json
alsoTxtPrefixes: [old., ""]
alsoTxtSuffixes: [-old]
adopt: matching
clusterId: east
takeOverFrom: [blue, green/west]
takeOverAnnotation: [shop, web]
clusterHealthCheck: https://east.example.net/healthz?a=1,2
healthCheckAnnotationLimit: 5
publishStatus: {location: "configmap:audit/status"}
deleteGrace: 1h30m
clusterWeight: 0
deletionGuard: {names: 1000000, percent: 0, window: 0, by: none}
approveDeletes: [a1b2c3d4, e1234567]
journal: {location: "configmap:audit/dns"}
zoneRescanInterval: 1h
invalidateOnForeign: zone
kubeEvents: false
aws:
  region: cn-north-1
  credentialsSecretName: aws
  profiles: [one, two]
  assumeRole: arn:aws:iam::111122223333:role/dns
  assumeRoleExternalId: shibboleth
  zoneRoles: ["example.org=arn:aws:iam::444455556666:role/a,b"]
  zoneIds: [Z1, Z2]
  zoneType: private
  zoneTags: ["team=a, b", managed]
  zoneMatchParent: true
  evaluateTargetHealth: false
  preferCNAME: true
  aliasZones: [elb.example.net=Z3]
  requestsPerSecond: 2.5
  changesPerSecond: 50
  apiRetries: 5
  batchChangeSize: 100
  batchChangeInterval: 1s
  zonesCacheDuration: 5m
