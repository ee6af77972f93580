# An Application of the official chart, once switched. See docs/gitops.md.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: external-dns # as it was
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: external-dns
  sources:
    - repoURL: registry.example.com/charts
      chart: external-dns-route53-webhook
      targetRevision: 0.3.0
      helm:
        releaseName: external-dns # as it was
        skipTests: true
        valuesObject:
          # Your values, as they were.
          txtOwnerId: prod-eu
          policy: sync
          domainFilters: [example.com]
          serviceAccount:
            annotations:
              eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/external-dns
          # Added for the switch.
          fromOfficialChart: true
          image:
            tag: v0.21.0 # the tag that runs now
          provider:
            webhook:
              image:
                repository: registry.example.com/external-dns-route53-webhook
    # The official chart brought this CRD. If it were pruned, every DNSEndpoint would go with it.
    - repoURL: https://github.com/kubernetes-sigs/external-dns
      targetRevision: v0.21.0
      path: config/crd/standard
      directory:
        include: dnsendpoints.externaldns.k8s.io.yaml
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions: [CreateNamespace=true]
