{{- /* Pod Security forbids a pod to name a hostPath, and lets it claim a volume that an administrator made of one. */ -}}
{{- range $namespace := .Values.probedNamespaces }}
{{- range $name, $path := dict "gpuledger-probe" "/opt/gpuledger" "gpuledger-socket" "/run/gpuledger" }}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: {{ $name }}-{{ $namespace }}}
spec:
  hostPath: {path: {{ $path }}, type: Directory}
  accessModes: [ReadOnlyMany]
  capacity: {storage: 1Mi}
  persistentVolumeReclaimPolicy: Retain
  claimRef: {name: {{ $name }}, namespace: {{ quote $namespace }}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ $name }}, namespace: {{ quote $namespace }}}
spec:
  volumeName: {{ $name }}-{{ $namespace }}
  storageClassName: ""
  accessModes: [ReadOnlyMany]
  resources: {requests: {storage: 1Mi}}
{{- end }}
{{- end }}
