# The flags that some controllers from v0.15.0 to v0.24.0 have and others lack, those of
# other providers aside. `from` is the first version with the flag, `until` the first without.
annotation-prefix: {from: v0.20.0}
batch-change-interval: {from: v0.21.0}
batch-change-size: {from: v0.21.0}
crd-registry-namespace: {from: v0.23.0}
create-ptr: {from: v0.21.0}
enable-legacy-annotation-prefix: {from: v0.23.0}
events-emit: {from: v0.19.0}
exclude-unschedulable: {from: v0.17.0}
expose-internal-ipv6: {from: v0.17.0}
force-default-targets: {from: v0.18.0}
fqdn-target-template: {from: v0.21.0}
gateway-listener-sets: {from: v0.21.0}
gateway-name: {from: v0.16.0}
ignore-non-host-network-pods: {from: v0.16.0}
kube-api-burst: {from: v0.21.0}
kube-api-qps: {from: v0.21.0}
kube-api-request-timeout: {from: v0.21.0}
listen-endpoint-events: {from: v0.16.0}
migrate-from-txt-owner: {from: v0.20.0}
min-ttl: {from: v0.21.0}
nat64-networks: {from: v0.15.1}
pod-source-domain: {from: v0.16.0}
prefer-alias: {from: v0.21.0}
skipper-routegroup-groupversion: {until: v0.24.0}
target-template: {from: v0.21.0}
traefik-disable-legacy: {until: v0.19.0}
traefik-enable-legacy: {from: v0.19.0}
txt-new-format-only: {from: v0.16.0, until: v0.18.0}
unstructured-resource: {from: v0.21.0}
webhook-provider-idle-timeout: {from: v0.23.0}
webhook-provider-max-body-size: {from: v0.23.0}
webhook-provider-read-header-timeout: {from: v0.23.0}
