# Written by `make manifests` from the Helm chart. The manual's page on Kubernetes makes the ConfigMap and Secrets.
# The cluster's one watcher.
apiVersion: v1
kind: ServiceAccount
metadata: {name: gpuledger-watch, namespace: gpuledger}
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
subjects: [{kind: ServiceAccount, name: gpuledger-watch, namespace: gpuledger}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gpuledger-watch, namespace: gpuledger}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: gpuledger-watch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gpuledger-watch}
    spec:
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      serviceAccountName: gpuledger-watch
      containers:
        - name: watch
          image: gpuledger:latest
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          command: [gpuledger, watch, kubernetes, --data, /data, --metrics-listen, "0.0.0.0:9873"]
          args: []
          env:
            - {name: GPULEDGER_CLUSTER, valueFrom: {configMapKeyRef: {name: gpuledger, key: cluster}}}
            - {name: GPULEDGER_NATS_URL, valueFrom: {configMapKeyRef: {name: gpuledger, key: nats-url}}}
            - {name: GPULEDGER_NATS_CA, value: /etc/gpuledger/ca.crt}
            - {name: GPULEDGER_NATS_CREDENTIAL, value: /etc/gpuledger/watcher.nk}
          ports: [{name: metrics, containerPort: 9873}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30, timeoutSeconds: 5}
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 20m
              memory: 128Mi
          volumeMounts:
            - {name: spool, mountPath: /data}
            - {name: settings, mountPath: /etc/gpuledger, readOnly: true}
      volumes:
        - {name: spool, emptyDir: {}} # it goes with the pod; give it a claim to keep it through an outage of the broker
        - name: settings
          projected:
            defaultMode: 0440
            sources: [{configMap: {name: gpuledger}}, {secret: {name: gpuledger-watcher}}]
