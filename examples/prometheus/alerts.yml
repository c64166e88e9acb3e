# Example alerts for slowtrap's metrics. List this file under rule_files in prometheus.yml.
groups:
  - name: slowtrap
    rules:
      # The second part catches a probe that had breached before its first scrape.
      - alert: SlowtrapBreach
        expr: |
          increase(slowtrap_breaches_total[5m]) > 0
          or (
            (slowtrap_breaches_total > 0 unless slowtrap_breaches_total offset 5m)
            and ignoring (probe) slowtrap_hosts offset 5m
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.probe }} broke its limit on {{ $labels.instance }}"

      # Over all machines. Choose your own probe and limit.
      - alert: SlowtrapFleetIsSlow
        expr: |
          histogram_quantile(0.99, sum by (probe, le) (
            rate(slowtrap_duration_seconds_bucket{probe="db.request"}[5m])
          )) > 0.025
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of {{ $labels.probe }} take more than 25 ms"

      # The kinds that are left out are routine in a storm of breaches.
      - alert: SlowtrapLosesEvidence
        expr: |
          increase(slowtrap_losses_total{kind!~"capture|log_rate|log_rotated|incident_evicted|stream_evicted"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "slowtrap on {{ $labels.instance }} counts losses of kind {{ $labels.kind }}"

      - alert: SlowtrapCannotWrite
        expr: slowtrap_output_writable == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "slowtrap on {{ $labels.instance }} cannot write to its output folder"

      # A textfile outlives its monitor, and a monitor that hangs still serves its last page.
      - alert: SlowtrapMonitorStalled
        expr: time() - slowtrap_last_update_timestamp_seconds > 300
        labels:
          severity: critical
        annotations:
          summary: "slowtrap on {{ $labels.instance }} no longer renews its metrics"

      - alert: SlowtrapMonitorDown
        expr: up{job="slowtrap"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "slowtrap on {{ $labels.instance }} does not answer"
