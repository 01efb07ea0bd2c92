# Rules for the fleet's findings. They need only the ingesters to be scraped (--metrics-listen).
# Every ingester reports the same gauges, hence max. keep_firing_for bridges an ingester's restart.
groups:
  - name: gpuledger-findings
    rules:
      - alert: GpuledgerHostError
        expr: max by (cluster, host, code) (gpuledger_open_findings{subject="host", severity="error"})
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} has the error {{ $labels.code }}. Run gpuledger ask drain."
      - alert: GpuledgerHostWarning
        expr: max by (cluster, host, code) (gpuledger_open_findings{subject="host", severity="warning"})
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} has the warning {{ $labels.code }}. The view host_findings has the fix."
      # The other findings on jobs are for their owners to mend.
      - alert: GpuledgerJobHarmed
        expr: |
          max by (cluster, host, code) (gpuledger_open_findings{subject="job",
            code=~"HARDWARE_FAULT|STRAGGLER|THROTTLED|FOREIGN_PROCESS|DIRTY_AT_START"})
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A running job on {{ $labels.host }} has {{ $labels.code }}, which is not its own doing."
      - alert: GpuledgerGpusUnknown
        expr: |
          max by (cluster, model) (gpuledger_gpus{state="unknown"})
            / sum by (cluster, model) (max by (cluster, model, state) (gpuledger_gpus)) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the {{ $labels.model }} GPUs are of unknown state. See gpu_occupancy."
