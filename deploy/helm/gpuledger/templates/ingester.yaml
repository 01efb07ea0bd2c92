{{- if .Values.server.enabled -}}
apiVersion: apps/v1
kind: Deployment
{{ include "gpuledger.metadata" (list . "ingest") }}
spec:
  replicas: {{ .Values.ingester.replicas }}
  strategy: {type: Recreate} # an ingester stores nothing into another release's schema
  selector:
    matchLabels: {{ include "gpuledger.labels" "ingest" }}
  template:
    metadata:
      labels: {{ include "gpuledger.labels" "ingest" }}
    spec:
      {{- include "gpuledger.restrictedPod" . | nindent 6 }}
      automountServiceAccountToken: false
      initContainers:
        - name: migrate
          {{- include "gpuledger.restrictedContainer" . | nindent 10 }}
          command: [gpuledger, migrate]
          env:
            {{- include "gpuledger.database" (list . "owner") | nindent 12 }}
          volumeMounts: [{name: settings, mountPath: /etc/gpuledger, readOnly: true}]
      containers:
        - name: ingest
          {{- include "gpuledger.restrictedContainer" . | nindent 10 }}
          command: [gpuledger, ingest, --metrics-listen, "0.0.0.0:9872"]
          args: {{ toJson .Values.ingester.args }}
          env:
            {{- include "gpuledger.nats" "ingester" | nindent 12 }}
            {{- include "gpuledger.database" (list . "ingest") | nindent 12 }}
          ports: [{name: metrics, containerPort: 9872}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, timeoutSeconds: 5}
          resources: {{- toYaml .Values.ingester.resources | nindent 12 }}
          volumeMounts: [{name: settings, mountPath: /etc/gpuledger, readOnly: true}]
      volumes:
        {{- include "gpuledger.settings" "ingester" | nindent 8 }}
{{- end }}
