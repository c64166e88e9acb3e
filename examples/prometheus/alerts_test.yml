# promtool test rules alerts_test.yml. Each test has a healthy machine beside the one in trouble.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a breach fires, also a new probe's first, but not the old ones of a new target
    interval: 1m
    input_series:
      - { series: 'slowtrap_hosts{instance="a"}', values: 1x20 }
      - { series: 'slowtrap_breaches_total{instance="a", probe="old"}', values: 7x9 8x10 }
      - { series: 'slowtrap_breaches_total{instance="a", probe="new"}', values: _x10 1x10 }
      - { series: 'slowtrap_breaches_total{instance="a", probe="calm"}', values: 7x20 }
      - { series: 'slowtrap_hosts{instance="b"}', values: _x10 1x10 }
      - { series: 'slowtrap_breaches_total{instance="b", probe="old"}', values: _x10 7x10 }
    alert_rule_test:
      - { eval_time: 9m, alertname: SlowtrapBreach, exp_alerts: [] }
      - eval_time: 11m
        alertname: SlowtrapBreach
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, probe: old }
            exp_annotations: { summary: old broke its limit on a }
          - exp_labels: { severity: warning, instance: a, probe: new }
            exp_annotations: { summary: new broke its limit on a }
      - { eval_time: 20m, alertname: SlowtrapBreach, exp_alerts: [] }

  - name: the percentile is over all machines, of which b is slow throughout and gets busy
    interval: 1m
    input_series:
      - series: slowtrap_duration_seconds_bucket{instance="a", probe="db.request", le="0.025"}
        values: 0+1000x40
      - series: slowtrap_duration_seconds_bucket{instance="a", probe="db.request", le="0.05"}
        values: 0+1000x40
      - series: slowtrap_duration_seconds_bucket{instance="a", probe="db.request", le="+Inf"}
        values: 0+1000x40
      - series: slowtrap_duration_seconds_bucket{instance="b", probe="db.request", le="0.025"}
        values: 0x40
      - series: slowtrap_duration_seconds_bucket{instance="b", probe="db.request", le="0.05"}
        values: 0+1x20 120+100x19
      - series: slowtrap_duration_seconds_bucket{instance="b", probe="db.request", le="+Inf"}
        values: 0+1x20 120+100x19
    alert_rule_test:
      - { eval_time: 20m, alertname: SlowtrapFleetIsSlow, exp_alerts: [] }
      - eval_time: 35m
        alertname: SlowtrapFleetIsSlow
        exp_alerts:
          - exp_labels: { severity: warning, probe: db.request }
            exp_annotations: { summary: Over 1% of db.request take more than 25 ms }

  - name: losses fire unless they are routine
    interval: 1m
    input_series:
      - { series: 'slowtrap_losses_total{instance="a", kind="pool_full"}', values: 0x4 3x5 }
      - { series: 'slowtrap_losses_total{instance="b", kind="pool_full"}', values: 3x10 }
      - { series: 'slowtrap_losses_total{instance="b", kind="log_rate"}', values: 0+9x10 }
    alert_rule_test:
      - eval_time: 6m
        alertname: SlowtrapLosesEvidence
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, kind: pool_full }
            exp_annotations: { summary: slowtrap on a counts losses of kind pool_full }

  - name: a monitor in trouble
    interval: 1m
    input_series:
      - { series: 'slowtrap_output_writable{instance="a"}', values: 1 0x10 }
      - { series: 'slowtrap_output_writable{instance="b"}', values: 1x9 0 }
      - { series: 'slowtrap_last_update_timestamp_seconds{instance="a"}', values: 0x10 }
      - { series: 'slowtrap_last_update_timestamp_seconds{instance="b"}', values: 0+60x10 }
      - { series: 'up{job="slowtrap", instance="a"}', values: 1 0x10 }
      - { series: 'up{job="slowtrap", instance="b"}', values: 1x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: SlowtrapCannotWrite
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: slowtrap on a cannot write to its output folder }
      - eval_time: 10m
        alertname: SlowtrapMonitorStalled
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: slowtrap on a no longer renews its metrics }
      - eval_time: 10m
        alertname: SlowtrapMonitorDown
        exp_alerts:
          - exp_labels: { severity: critical, job: slowtrap, instance: a }
            exp_annotations: { summary: slowtrap on a does not answer }
