# A collector on every node with an AMD GPU. docs/deployment.md makes the ConfigMap and the Secret.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpuledger-collect
  namespace: gpuledger
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gpuledger-collect}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gpuledger-collect}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: # either one; the second is for the virtual functions that clouds hand out
              - matchExpressions: [{key: feature.node.kubernetes.io/amd-gpu, operator: In, values: ["true"]}]
              - matchExpressions: [{key: feature.node.kubernetes.io/amd-vgpu, operator: In, values: ["true"]}]
      tolerations: [{operator: Exists}]
      hostPID: true # the driver names processes by the host's pids
      automountServiceAccountToken: false
      enableServiceLinks: false
      initContainers:
        - name: install-probe # by a rename, as running jobs have the old one mapped
          image: gpuledger:latest
          command: [sh, -c, cp /usr/lib/gpuledger/libgpuledger-probe.so /probe/draft && mv /probe/draft /probe/libgpuledger-probe.so]
          securityContext: {runAsUser: 0, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: probe, mountPath: /probe}]
      containers:
        - name: collect
          image: gpuledger:latest
          command: [gpuledger-collect]
          args: [--root, /host, --host, $(NODE), --data, /data, --probe-socket, /run/gpuledger/probe.sock,
            --nats-ca, /etc/gpuledger/ca.crt, --nats-credential, /etc/gpuledger/node.nk, --metrics-listen, "0.0.0.0:9871"]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: GPULEDGER_NATS_URL, valueFrom: {configMapKeyRef: {name: gpuledger, key: nats-url}}}
            - {name: GPULEDGER_CLUSTER, valueFrom: {configMapKeyRef: {name: gpuledger, key: cluster}}}
          ports: [{name: metrics, containerPort: 9871}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30, timeoutSeconds: 5}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 1Gi}
          # The driver hides a GPU's sysfs from a cgroup that may not open it, and a pod has no
          # narrower way into that cgroup's list that does not also allocate the GPU.
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: proc, mountPath: /host/proc, readOnly: true}
            - {name: kmsg, mountPath: /host/dev/kmsg, readOnly: true}
            - {name: passwd, mountPath: /host/etc/passwd, readOnly: true}
            - {name: pod-resources, mountPath: /host/var/lib/kubelet/pod-resources, readOnly: true}
            - {name: logs, mountPath: /host/var/log, readOnly: true} # only names are read: they give pods' and containers'
            - {name: cdi, mountPath: /host/run/cdi, readOnly: true} # the render nodes of DRA's partitions
            - {name: spool, mountPath: /data}
            - {name: socket, mountPath: /run/gpuledger}
            - {name: settings, mountPath: /etc/gpuledger/ca.crt, subPath: ca.crt, readOnly: true}
            - {name: keys, mountPath: /etc/gpuledger/node.nk, subPathExpr: $(NODE).nk, readOnly: true}
      volumes:
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        - {name: kmsg, hostPath: {path: /dev/kmsg, type: CharDevice}}
        - {name: passwd, hostPath: {path: /etc/passwd, type: File}}
        - {name: pod-resources, hostPath: {path: /var/lib/kubelet/pod-resources, type: Directory}}
        - {name: logs, hostPath: {path: /var/log, type: Directory}}
        - {name: cdi, hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}}
        - {name: spool, hostPath: {path: /var/lib/gpuledger-collect, type: DirectoryOrCreate}}
        - {name: socket, hostPath: {path: /run/gpuledger, type: DirectoryOrCreate}}
        - {name: probe, hostPath: {path: /opt/gpuledger, type: DirectoryOrCreate}}
        - {name: settings, configMap: {name: gpuledger}}
        - {name: keys, secret: {secretName: gpuledger-nodes, defaultMode: 0400}}
