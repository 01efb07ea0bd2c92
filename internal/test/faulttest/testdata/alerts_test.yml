# For `promtool test rules`: an hour in which all is well, and then an hour in which nothing is.
rule_files: [../../../../deploy/prometheus/alerts.yml, ../../../../deploy/prometheus/findings.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'gpuledger_postgres_up', values: 1+0x60 0+0x60}
      - {series: 'gpuledger_streams_up', values: 1+0x30 0 1+0x28 0+0x60} # an election is no alarm
      - {series: 'gpuledger_publish_up', values: 1+0x60 0+0x60}
      - {series: 'gpuledger_stream_lag_seconds{lane="facts"}', values: 1+0x60 0+60x60}
      - {series: 'gpuledger_stream_fill_ratio{lane="facts"}', values: 0+0x60 1+0x60}
      - {series: 'gpuledger_refresh_lag_seconds', values: 5+0x60 0+60x60}
      - {series: 'gpuledger_ingest_failures_total{step="store"}', values: 0+0x30 1+0x30 1+9x60} # one failure is no alarm
      - {series: 'gpuledger_ingest_failures_total{step="rule"}', values: 0+0x90 1+0x30}
      - {series: 'gpuledger_quarantined_messages', values: 0+0x60 1+0x60}
      - {series: 'gpuledger_dropped_messages{lane="detail"}', values: 7+0x90 8+0x30}
      - {series: 'gpuledger_hosts{state="reporting"}', values: 9+0x120}
      - {series: 'gpuledger_hosts{state="silent"}', values: 0+0x60 1+0x60}
      - {series: 'gpuledger_collector_spool_bytes', values: 4096+0x60 200000000+0x60}
      - {series: 'gpuledger_open_findings{subject="host", severity="error"}', values: _x61 1+0x59}
      - {series: 'gpuledger_open_findings{subject="host", severity="warning"}', values: _x30 1+0x3 stale _x26 1+0x59}
      - {series: 'gpuledger_open_findings{subject="job", code="THROTTLED"}', values: _x61 1+0x59}
      - {series: 'gpuledger_open_findings{subject="job", code="GRANTED_IDLE"}', values: 1+0x120} # its owner's business
      - {series: 'gpuledger_gpus{state="used"}', values: 99+0x120}
      - {series: 'gpuledger_gpus{state="unknown"}', values: 8+0x60 80+0x60}
    promql_expr_test:
      - {expr: 'count(max_over_time(ALERTS{alertstate="firing"}[1h]))', eval_time: 60m, exp_samples: []}
      - {expr: 'count(count by (alertname) (ALERTS{alertstate="firing"}))', eval_time: 119m, exp_samples: [{labels: '{}', value: 17}]}
