# The values of a release of the official chart, with the in-tree provider.
txtOwnerId: blue
txtPrefix: own.
policy: sync
interval: 1s
sources: [ingress]
domainFilters: [example.com]
serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/{{ .Release.Name }}
env:
  - name: AWS_DEFAULT_REGION
    value: eu-west-1
extraArgs:
  - --aws-zone-type=public
  - --aws-batch-change-size=4000
  - --exclude-domains
  - other.example.com
  - "--fqdn-template={{`{{.Name}}`}}.made.example.com"
  - --combine-fqdn-annotation
