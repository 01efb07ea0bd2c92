# The cluster's one watcher. docs/schedulers.md makes its Secret.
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
      serviceAccountName: gpuledger-watch
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532}
      containers:
        - name: watch
          image: gpuledger:latest
          args: [watch, kubernetes, --data, /data, --nats-ca, /etc/gpuledger/ca.crt,
            --nats-credential, /etc/gpuledger/watcher.nk, --metrics-listen, "0.0.0.0:9873"]
          env:
            - {name: GPULEDGER_NATS_URL, valueFrom: {configMapKeyRef: {name: gpuledger, key: nats-url}}}
            - {name: GPULEDGER_CLUSTER, valueFrom: {configMapKeyRef: {name: gpuledger, key: cluster}}}
          ports: [{name: metrics, containerPort: 9873}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30, timeoutSeconds: 5}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 2Gi}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: spool, mountPath: /data}
            - {name: settings, mountPath: /etc/gpuledger/ca.crt, subPath: ca.crt, readOnly: true}
            - {name: key, mountPath: /etc/gpuledger/watcher.nk, subPath: watcher.nk, readOnly: true}
      volumes:
        - {name: spool, emptyDir: {}} # it goes with the pod; give it a claim to keep it through an outage of the broker
        - {name: settings, configMap: {name: gpuledger}}
        - {name: key, secret: {secretName: gpuledger-watcher, defaultMode: 0440}}
