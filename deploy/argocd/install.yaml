# A new install with Argo CD. See docs/gitops.md.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: external-dns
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
        releaseName: external-dns
        skipTests: true
        valuesObject:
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
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions: [CreateNamespace=true]
