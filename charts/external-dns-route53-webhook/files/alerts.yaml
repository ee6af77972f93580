# A plain Prometheus rule file, which works without the chart too. The chart
# replaces the matcher job!="" with that of its release, and 900 with
# prometheusRule.maxSyncAgeSeconds.
#
# Each rule drops the pod's labels, so that a restart does not make a new alert.
groups:
  - name: external-dns-route53
    rules:
      # The causes no_zone, policy and notice are left out: they follow from the settings.
      # So are pinned and protected, which an operator asked for.
      # So is queued: a long queue that moves is no fault, and one that does not is a stall, as is no_sync.
      - alert: ExternalDNSRoute53RecordsRefused
        expr: |
          max by (cluster, namespace, job, cause) (
            external_dns_route53_problems{job!="", cause=~"invalid|foreign|unowned|conflict|blocked|rejected|write_failed|flag_mismatch|too_large|unapplied|internal|health_check|ignored"}
            or label_replace(external_dns_route53_wanted_records{job!="", state=~"unowned|foreign"}, "cause", "$1", "state", "(.*)")
          ) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Wanted DNS records are unowned or refused.
          description: "{{ $labels.namespace }}/{{ $labels.job }} cannot manage {{ $value }} of its records: {{ $labels.cause }}."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#records-unowned-or-refused

      - alert: ExternalDNSRoute53NameLost
        expr: |
          max by (cluster, namespace, job) (external_dns_route53_problems{job!="", cause="lost"}) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Another owner has taken DNS records that are still wanted here.
          description: "{{ $labels.namespace }}/{{ $labels.job }} has lost {{ $value }} of its records. The status command says when, and to whom."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#name-lost

      - alert: ExternalDNSRoute53ZoneMissing
        expr: |
          max by (cluster, namespace, job) (external_dns_route53_problems{job!="", cause="zone_missing"}) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A hosted zone has gone, or a filter matches none.
          description: "{{ $labels.namespace }}/{{ $labels.job }} lacks a hosted zone that it should manage. The status command names it."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#zone-missing

      - alert: ExternalDNSRoute53HealthCheckFailing
        expr: |
          max by (cluster, namespace, job) (external_dns_route53_problems{job!="", cause="unhealthy"}) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A managed health check fails.
          description: "{{ $labels.namespace }}/{{ $labels.job }} has records whose health check fails, so they get no traffic while another member is healthy."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#health-check-failing

      - alert: ExternalDNSRoute53DeletesHeld
        expr: |
          max by (cluster, namespace, job) (external_dns_route53_held_deletes{job!=""}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Deletes of DNS records wait for approval.
          description: "{{ $labels.namespace }}/{{ $labels.job }} holds the deletion of {{ $value }} names. The approve-deletes command lists them."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#deletes-held

      - alert: ExternalDNSRoute53JournalUnwritable
        expr: |
          max by (cluster, namespace, job) (external_dns_route53_problems{job!="", cause="journal"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: DNS changes are not being recorded.
          description: "{{ $labels.namespace }}/{{ $labels.job }} cannot write its journal, so new changes cannot be undone. DNS goes on. The status command names the fix."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#causes

      # A fight or a twin shows between one write and the next, so these look back.
      - alert: ExternalDNSRoute53Fight
        expr: |
          max by (cluster, namespace, job) (max_over_time(external_dns_route53_problems{job!="", cause="fight"}[10m])) > 0
        labels:
          severity: critical
        annotations:
          summary: Another writer keeps undoing changes to DNS records.
          description: "{{ $labels.namespace }}/{{ $labels.job }} is in a fight over {{ $value }} of its records."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#fight

      - alert: ExternalDNSRoute53Twin
        expr: |
          max by (cluster, namespace, job) (max_over_time(external_dns_route53_problems{job!="", cause="twin"}[10m])) > 0
        labels:
          severity: critical
        annotations:
          summary: Another installation uses the same owner id, or has left records under it.
          description: "{{ $labels.namespace }}/{{ $labels.job }} found claims in its name that it did not write. The status command lists them."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#twin

      - alert: ExternalDNSRoute53ZoneUnreadable
        expr: |
          max by (cluster, namespace, job) (
            external_dns_route53_zones{job!="", state="unreadable"}
            or external_dns_route53_problems{job!="", cause="zone_unreadable"}
          ) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: A hosted zone cannot be read.
          description: "{{ $labels.namespace }}/{{ $labels.job }} cannot read a hosted zone, or the list of zones."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#zone-unreadable

      # A stall. A standing refusal does not hold this timestamp back, so it hides none.
      # The timestamp is 0 after a restart, which "for" rides out.
      - alert: ExternalDNSRoute53NoSuccessfulSync
        expr: |
          time() - max by (cluster, namespace, job) (external_dns_route53_last_success_timestamp_seconds{job!="", operation="progress"}) > 900
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: DNS changes have stalled.
          description: "{{ $labels.namespace }}/{{ $labels.job }} has stopped syncing, or changes wait and none lands. The status command lists those that wait their turn as queued."
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#no-successful-sync

      # Without metrics, every rule above is silent. In a central Prometheus, a cluster is missed for a day after its last sample.
      - alert: ExternalDNSRoute53Absent
        expr: |
          absent(external_dns_route53_last_success_timestamp_seconds{job!="", operation="sync"})
          or (
            group by (cluster) (last_over_time(external_dns_route53_last_success_timestamp_seconds{job!="", operation="sync", cluster!=""}[1d]))
            unless on (cluster) external_dns_route53_last_success_timestamp_seconds{job!="", operation="sync"}
          )
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: The Route 53 sidecar reports no metrics.
          description: The sidecar is not running, or Prometheus does not scrape it.
          runbook_url: https://github.com/externaldnsroute53webhook/external-dns-route53-webhook/blob/main/docs/runbook.md#no-successful-sync
