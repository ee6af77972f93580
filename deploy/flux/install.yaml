# A new install with Flux. See docs/gitops.md.
apiVersion: v1
kind: Namespace
metadata:
  name: external-dns
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: external-dns-route53-webhook
  namespace: external-dns
spec:
  interval: 1h
  url: oci://registry.example.com/charts/external-dns-route53-webhook
  ref:
    tag: 0.3.0
  layerSelector:
    mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip
    operation: copy
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: external-dns
  namespace: external-dns
spec:
  interval: 1h
  timeout: 10m # the pod may wait for the zones for 5m, which is all that Flux allows by default
  releaseName: external-dns
  chartRef:
    kind: OCIRepository
    name: external-dns-route53-webhook
  test:
    enable: true # runs preflight, once the values have preflight.zone
  values:
    txtOwnerId: prod-eu
    policy: sync
    domainFilters: [example.com]
    serviceAccount:
      annotations:
        eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/external-dns
    provider:
      webhook:
        image:
          repository: registry.example.com/external-dns-route53-webhook
