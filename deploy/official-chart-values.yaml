# Adds the sidecar to the official external-dns chart. Give Helm this file after your own values.
# The sidecar takes its settings from the controller's. See docs/install.md.

provider:
  name: webhook
  webhook:
    image:
      repository: registry.example.com/external-dns-route53-webhook
      tag: v0.3.0
