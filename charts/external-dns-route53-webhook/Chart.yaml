apiVersion: v2
name: external-dns-route53-webhook
description: Stock external-dns and its Route 53 webhook sidecar, in one pod
type: application
version: 0.3.0
appVersion: v0.3.0
home: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook
sources:
  - https://github.com/externaldnsroute53webhook/external-dns-route53-webhook
keywords: [dns, external-dns, route53, aws]
annotations:
  licenses: Apache-2.0
