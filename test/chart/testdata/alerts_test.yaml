# promtool's unit tests, for the rules of a release named edns in the namespace dns.
# Each check lists all the alerts that fire at that time.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy release is quiet, whatever another one does
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="no_zone"}'
        values: 3x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="fight"}'
        values: 0x60
      - series: 'external_dns_route53_wanted_records{namespace="dns", job="edns", state="ours"}'
        values: 14x60
      - series: 'external_dns_route53_zones{namespace="dns", job="edns", state="ready"}'
        values: 2x60
      - series: 'external_dns_route53_held_deletes{namespace="dns", job="edns"}'
        values: 0x60
      - series: 'external_dns_route53_problems{namespace="dns", job="other", cause="twin"}'
        values: 1x60
    promql_expr_test:
      - expr: &firing 'count by (alertname, cause) (ALERTS{alertstate="firing"})'
        eval_time: 50m
        exp_samples: []

  - name: unowned and refused records, once for each cause
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_wanted_records{namespace="dns", job="edns", state="unowned"}'
        values: 14x60
      - series: 'external_dns_route53_wanted_records{namespace="dns", job="edns", state="foreign"}'
        values: 1x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="foreign"}'
        values: 1x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="rejected"}'
        values: 2x30 0x30
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53RecordsRefused", cause="unowned"}'}
          - {value: 1, labels: '{alertname="ExternalDNSRoute53RecordsRefused", cause="foreign"}'}
          - {value: 1, labels: '{alertname="ExternalDNSRoute53RecordsRefused", cause="rejected"}'}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53RecordsRefused", cause="unowned"}'}
          - {value: 1, labels: '{alertname="ExternalDNSRoute53RecordsRefused", cause="foreign"}'}

  - name: deletes held until they are approved
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_held_deletes{namespace="dns", job="edns"}'
        values: 40x20 0x40
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53DeletesHeld"}'}
      - expr: *firing
        eval_time: 22m
        exp_samples: []

  - name: a journal that cannot be written, beside pinned and protected records
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="journal"}'
        values: 1x20 0x40
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="pinned"}'
        values: 5x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="protected"}'
        values: 2x60
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53JournalUnwritable"}'}
      - expr: *firing
        eval_time: 50m
        exp_samples: []

  - name: a fight that shows only now and then
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="fight"}'
        values: 0 0 1 0x4 1 0x50
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53Fight"}'}
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: a twin
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="twin"}'
        values: 0 0 1x58
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53Twin"}'}

  - name: an unreadable zone
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_zones{namespace="dns", job="edns", state="unreadable"}'
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53ZoneUnreadable"}'}

  - name: an unreadable list of zones
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_zones{namespace="dns", job="edns", state="unreadable"}'
        values: 0x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="zone_unreadable"}'
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53ZoneUnreadable"}'}

  - name: syncs stop succeeding while reads go on
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x10 600x50
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x10 600x50
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="records"}'
        values: 0+60x60
    promql_expr_test:
      - expr: *firing
        eval_time: 39m
        exp_samples: []
      - expr: *firing
        eval_time: 42m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53NoSuccessfulSync"}'}

  - name: an unknown health check is a refusal, and no stall
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="rejected"}'
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53RecordsRefused", cause="rejected"}'}

  - name: a stall shows beside a standing refusal
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x10 600x50
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="rejected"}'
        values: 1x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="queued"}'
        values: 500x60
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53RecordsRefused", cause="rejected"}'}
          - {value: 1, labels: '{alertname="ExternalDNSRoute53NoSuccessfulSync"}'}

  - name: a long queue that moves is quiet
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="queued"}'
        values: 5000-50x60
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples: []

  - name: a change that is never asked for, and a panic
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="unapplied"}'
        values: 1x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="internal"}'
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53RecordsRefused", cause="unapplied"}'}
          - {value: 1, labels: '{alertname="ExternalDNSRoute53RecordsRefused", cause="internal"}'}

  - name: a restart resets the timestamp for a while
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", pod="old", operation="sync"}'
        values: 0+60x30 stale
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", pod="old", operation="progress"}'
        values: 0+60x30 stale
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", pod="new", operation="sync"}'
        values: _x31 0x4 2160+60x24
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", pod="new", operation="progress"}'
        values: _x31 0x4 2160+60x24
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples: []
      - expr: *firing
        eval_time: 50m
        exp_samples: []

  - name: the sidecar disappears
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x10 stale
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="progress"}'
        values: 0+60x10 stale
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 27m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53Absent"}'}

  - name: a name that another owner has taken
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="lost"}'
        values: 1x20 0x40
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53NameLost"}'}
      - expr: *firing
        eval_time: 22m
        exp_samples: []

  - name: a zone that has gone
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="zone_missing"}'
        values: 1x20 0x40
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53ZoneMissing"}'}
      - expr: *firing
        eval_time: 22m
        exp_samples: []

  - name: a health check that fails
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_problems{namespace="dns", job="edns", cause="unhealthy"}'
        values: 1x20 0x40
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {value: 1, labels: '{alertname="ExternalDNSRoute53HealthCheckFailing"}'}
      - expr: *firing
        eval_time: 22m
        exp_samples: []

  - name: in a central Prometheus, a healthy cluster hides no other
    interval: 1m
    input_series:
      - series: 'external_dns_route53_last_success_timestamp_seconds{cluster="blue", namespace="dns", job="edns", operation="progress"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{cluster="green", namespace="dns", job="edns", operation="progress"}'
        values: 0x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{cluster="blue", namespace="dns", job="edns", operation="sync"}'
        values: 0+60x60
      - series: 'external_dns_route53_last_success_timestamp_seconds{cluster="red", namespace="dns", job="edns", operation="sync"}'
        values: 0+60x10
      - series: 'external_dns_route53_held_deletes{cluster="green", namespace="dns", job="edns"}'
        values: 3x60
    promql_expr_test:
      - expr: 'count by (alertname, cluster) (ALERTS{alertstate="firing"})'
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="ExternalDNSRoute53NoSuccessfulSync", cluster="green"}', value: 1}
          - {labels: '{alertname="ExternalDNSRoute53DeletesHeld", cluster="green"}', value: 1}
          - {labels: '{alertname="ExternalDNSRoute53Absent", cluster="red"}', value: 1}
