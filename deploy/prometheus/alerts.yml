# Example rules. All but the last three need only the ingesters to be scraped (--metrics-listen).
# Every ingester reports the fleet's gauges, hence max.
groups:
  - name: gpuledger
    rules:
      - alert: GpuledgerNoIngester
        expr: absent(gpuledger_postgres_up == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No ingester can store. Messages wait in the streams, and then in the spools.
      - alert: GpuledgerDisconnected
        expr: gpuledger_nats_up == 0 or gpuledger_postgres_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use the broker or Postgres. Its log says why."
      - alert: GpuledgerBrokerFailing
        expr: max(gpuledger_streams_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The broker stores nothing. It is down, has no quorum or has a full disk. Run gpuledger status.
      - alert: GpuledgerIngestBehind
        expr: max by (lane) (gpuledger_stream_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The oldest {{ $labels.lane }} message has waited {{ $value | humanizeDuration }} for an ingester."
      - alert: GpuledgerStreamFilling
        expr: max by (lane) (gpuledger_stream_fill_ratio) > 0.8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.lane }} stream is {{ $value | humanizePercentage }} full. Mend the ingesters, or raise --stream-size."
      - alert: GpuledgerViewsBehind
        expr: max(gpuledger_refresh_lag_seconds) > 1800
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The views are {{ $value | humanizeDuration }} behind. After an upgrade this passes by itself."
      - alert: GpuledgerStepFailing
        expr: increase(gpuledger_ingest_failures_total{step!="rule"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.step }} keeps failing on {{ $labels.instance }}. Its log says why."
      - alert: GpuledgerRuleFailed
        expr: sum(increase(gpuledger_ingest_failures_total{step="rule"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The views leave out data that a rule failed on. See the view refresh_failures.
      - alert: GpuledgerQuarantine
        expr: max(gpuledger_quarantined_messages) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages could not be stored. Run gpuledger quarantine list."
      - alert: GpuledgerDropping
        expr: max by (lane) (delta(gpuledger_dropped_messages[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Collectors dropped {{ $labels.lane }} messages. See the view collector_runs."
      - alert: GpuledgerHostsUnwell
        expr: max by (state) (gpuledger_hosts{state=~"silent|unknown|failing"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} hosts are {{ $labels.state }}. Run gpuledger status."
      - alert: GpuledgerWatcherFailing
        expr: gpuledger_watcher_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets no whole answer from its scheduler. Run gpuledger status."
      - alert: GpuledgerCannotPublish
        expr: count(gpuledger_publish_up == 0) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The broker takes nothing from {{ $value }} collectors or watchers. Their logs say why."
      - alert: GpuledgerCollectorStuck
        expr: gpuledger_collector_up == 0 or gpuledger_collector_spool_bytes > 128 * 2^20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has stopped scanning, or has filled half of a default spool."
