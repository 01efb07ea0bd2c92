{{- if .Values.server.enabled -}}
apiVersion: v1
kind: Service
{{ include "gpuledger.metadata" (list . "serve") }}
spec:
  type: {{ .Values.web.serviceType }}
  selector: {{ include "gpuledger.labels" "serve" }}
  ports: [{name: https, port: 9870}]
---
apiVersion: apps/v1
kind: Deployment
{{ include "gpuledger.metadata" (list . "serve") }}
spec:
  replicas: 1
  selector:
    matchLabels: {{ include "gpuledger.labels" "serve" }}
  template:
    metadata:
      labels: {{ include "gpuledger.labels" "serve" }}
    spec:
      {{- include "gpuledger.restrictedPod" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: serve
          {{- include "gpuledger.restrictedContainer" . | nindent 10 }}
          command: [gpuledger, serve, --listen, "0.0.0.0:9870", --web-config, /etc/gpuledger/web.yml]
          args: {{ toJson .Values.web.args }}
          env:
            {{- include "gpuledger.database" (list . "reader") | nindent 12 }}
          ports: [{name: https, containerPort: 9870}]
          resources: {{- toYaml .Values.web.resources | nindent 12 }}
          volumeMounts: [{name: settings, mountPath: /etc/gpuledger, readOnly: true}]
      volumes:
        {{- include "gpuledger.settings" "web" | nindent 8 }}
{{- end }}
