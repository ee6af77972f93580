# A HelmRelease of the official chart, once switched. See docs/gitops.md.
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
  name: external-dns # as it was
  namespace: external-dns
spec:
  interval: 1h
  timeout: 10m # the pod may wait for the zones for 5m, which is all that Flux allows by default
  releaseName: external-dns # as it was, like any targetNamespace and storageNamespace
  chartRef: # in place of chart
    kind: OCIRepository
    name: external-dns-route53-webhook
  upgrade:
    chartNameChangeStrategy: InPlaceUpdate # without this, Flux uninstalls the release first
  values:
    # Your values, as they were.
    txtOwnerId: prod-eu
    policy: sync
    domainFilters: [example.com]
    serviceAccount:
      annotations:
        eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/external-dns
    # Added for the switch.
    provider:
      webhook:
        image:
          repository: registry.example.com/external-dns-route53-webhook
