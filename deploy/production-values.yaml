# A production install on EKS. Replace the image, the ids and the domain.
txtOwnerId: prod-eu
policy: sync
domainFilters: [example.com]
sources: [service, ingress]

provider:
  webhook:
    image:
      repository: registry.example.com/external-dns-route53-webhook

aws:
  zoneIds: [Z0123456789EXAMPLE] # the zones that the IAM policy allows
preflight:
  zone: Z0123456789EXAMPLE # for helm test
serviceAccount:
  annotations: # for IRSA; EKS Pod Identity needs none
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/external-dns

priorityClassName: system-cluster-critical
networkPolicy:
  enabled: true

# These two need the Prometheus operator.
serviceMonitor:
  enabled: true
prometheusRule:
  enabled: true
