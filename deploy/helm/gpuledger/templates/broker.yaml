{{- if .Values.server.enabled -}}
apiVersion: v1
kind: Service
{{ include "gpuledger.metadata" (list . "broker") }}
spec:
  type: {{ .Values.broker.serviceType }}
  selector: {{ include "gpuledger.labels" "broker" }}
  ports: [{name: nats, port: 4222}]
---
apiVersion: apps/v1
kind: StatefulSet
{{ include "gpuledger.metadata" (list . "broker") }}
spec:
  serviceName: gpuledger-broker
  replicas: 1
  selector:
    matchLabels: {{ include "gpuledger.labels" "broker" }}
  template:
    metadata:
      labels: {{ include "gpuledger.labels" "broker" }}
    spec:
      {{- include "gpuledger.restrictedPod" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: broker
          {{- include "gpuledger.restrictedContainer" . | nindent 10 }}
          command: [gpuledger, broker, /etc/gpuledger/nats.conf, --reload-on, /etc/gpuledger/authorization.conf]
          env: [{name: SERVER_KEY, value: /etc/gpuledger/server.key}]
          ports: [{name: nats, containerPort: 4222}]
          resources: {{- toYaml .Values.broker.resources | nindent 12 }}
          volumeMounts:
            - {name: store, mountPath: /var/lib/gpuledger-broker}
            - {name: settings, mountPath: /etc/gpuledger, readOnly: true}
      volumes:
        {{- include "gpuledger.settings" "broker" | nindent 8 }}
  volumeClaimTemplates:
    - metadata: {name: store}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.broker.storage }}}}
        {{- with .Values.broker.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
{{- end }}
