{{- if .Values.monitors.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: gpuledger, namespace: {{ .Release.Namespace }}, labels: {{ toJson .Values.monitors.labels }}}
spec:
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [gpuledger-collect, gpuledger-watch, gpuledger-ingest]}
  podMetricsEndpoints: [{port: metrics, honorLabels: true}] # findings have a cluster and a host of their own
{{- range $name := list "alerts" "findings" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: gpuledger-{{ $name }}, namespace: {{ $.Release.Namespace }}, labels: {{ toJson $.Values.monitors.labels }}}
spec: {{- $.Files.Get (printf "files/%s.yml" $name) | nindent 2 }}
{{- end }}
{{- end }}
