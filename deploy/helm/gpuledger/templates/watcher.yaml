{{- if .Values.watcher.enabled -}}
# The cluster's one watcher.
apiVersion: v1
kind: ServiceAccount
{{ include "gpuledger.metadata" (list . "watch") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpuledger-watch}
rules:
  - {apiGroups: [""], resources: [pods, nodes], verbs: [get, list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpuledger-watch}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpuledger-watch}
subjects: [{kind: ServiceAccount, name: gpuledger-watch, namespace: {{ .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: Deployment
{{ include "gpuledger.metadata" (list . "watch") }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{ include "gpuledger.labels" "watch" }}
  template:
    metadata:
      labels: {{ include "gpuledger.labels" "watch" }}
    spec:
      {{- include "gpuledger.restrictedPod" . | nindent 6 }}
      serviceAccountName: gpuledger-watch
      containers:
        - name: watch
          {{- include "gpuledger.restrictedContainer" . | nindent 10 }}
          command: [gpuledger, watch, kubernetes, --data, /data, --metrics-listen, "0.0.0.0:9873"]
          args: {{ toJson .Values.watcher.args }}
          env:
            {{- include "gpuledger.cluster" . | nindent 12 }}
            {{- include "gpuledger.nats" "watcher" | nindent 12 }}
          ports: [{name: metrics, containerPort: 9873}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30, timeoutSeconds: 5}
          resources: {{- toYaml .Values.watcher.resources | nindent 12 }}
          volumeMounts:
            - {name: spool, mountPath: /data}
            - {name: settings, mountPath: /etc/gpuledger, readOnly: true}
      volumes:
        - {name: spool, emptyDir: {}} # it goes with the pod; give it a claim to keep it through an outage of the broker
        {{- include "gpuledger.settings" "watcher" | nindent 8 }}
{{- end }}
