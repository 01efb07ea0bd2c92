{{- define "gpuledger.metadata" -}}
metadata: {name: gpuledger-{{ index . 1 }}, namespace: {{ (index . 0).Release.Namespace }}}
{{- end }}

{{- define "gpuledger.labels" -}}
{app.kubernetes.io/name: gpuledger-{{ . }}}
{{- end }}

{{/* What every pod has. */}}
{{- define "gpuledger.pod" -}}
enableServiceLinks: false
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- if .Values.hostNetwork }}
hostNetwork: true
dnsPolicy: ClusterFirstWithHostNet
{{- end }}
{{- end }}

{{/* All pods but the collector's pass the level "restricted" of Pod Security. */}}
{{- define "gpuledger.restrictedPod" -}}
{{ include "gpuledger.pod" . }}
securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
{{- end }}

{{- define "gpuledger.restrictedContainer" -}}
image: {{ .Values.image }}
securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
{{- end }}

{{/* Settings are variables, so that `kubectl exec POD -- gpuledger check` has them too. */}}
{{- define "gpuledger.nats" -}}
- {name: GPULEDGER_NATS_URL, valueFrom: {configMapKeyRef: {name: gpuledger, key: nats-url}}}
- {name: GPULEDGER_NATS_CA, value: /etc/gpuledger/ca.crt}
- {name: GPULEDGER_NATS_CREDENTIAL, value: /etc/gpuledger/{{ . }}.nk}
{{- end }}

{{- define "gpuledger.cluster" -}}
- {name: GPULEDGER_CLUSTER, valueFrom: {configMapKeyRef: {name: gpuledger, key: cluster}}}
{{- end }}

{{- define "gpuledger.database" -}}
- name: GPULEDGER_DATABASE_URL
  valueFrom: {secretKeyRef: {name: {{ (index . 0).Values.server.databaseSecret }}, key: {{ index . 1 }}}}
{{- end }}

{{/* A volume for /etc/gpuledger, with the authority's certificate and the files of one Secret. */}}
{{- define "gpuledger.settings" -}}
- name: settings
  projected:
    defaultMode: 0440
    sources: [{configMap: {name: gpuledger}}, {secret: {name: gpuledger-{{ . }}}}]
{{- end }}
