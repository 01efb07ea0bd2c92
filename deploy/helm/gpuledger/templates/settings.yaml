{{- if not (or .Values.natsURL .Values.server.enabled) }}
{{- fail "with server.enabled=false, set natsURL to your broker's, such as tls://ledger.example.org:4222" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: gpuledger, namespace: {{ .Release.Namespace }}}
data:
  cluster: {{ quote .Values.cluster }}
  nats-url: {{ .Values.natsURL | default (printf "tls://gpuledger-broker.%s.svc:4222" .Release.Namespace) | quote }}
  ca.crt: {{ required "add --set-file ca=credentials/ca.crt" .Values.ca | quote }}
  nats.conf: {{ .Files.Get "files/nats.conf" | quote }}
