# Written by `make manifests` from the Helm chart. The manual's page on Kubernetes makes the ConfigMap and Secrets.
# A collector on every node with an AMD GPU.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: gpuledger-collect, namespace: gpuledger}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gpuledger-collect}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gpuledger-collect}
    spec:
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: feature.node.kubernetes.io/amd-gpu
                operator: In
                values:
                - "true"
            - matchExpressions:
              - key: feature.node.kubernetes.io/amd-vgpu
                operator: In
                values:
                - "true"
      tolerations: [{operator: Exists}]
      hostPID: true # the driver names processes by the host's pids
      automountServiceAccountToken: false
      initContainers:
        - name: install-probe # by a rename, as running jobs have the old one mapped
          image: gpuledger:latest
          command: [sh, -c, cp /usr/lib/gpuledger/libgpuledger-probe.so /probe/draft && mv /probe/draft /probe/libgpuledger-probe.so]
          securityContext: {runAsUser: 0, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: probe, mountPath: /probe}]
        - name: await-key # the kubelet would mount a key that is missing as an empty directory, for good
          image: gpuledger:latest
          command:
            - sh
            - -c
            - |
              trap 'exit 1' TERM
              [ -f "/keys/$NODE.nk" ] || echo "The Secret gpuledger-nodes has no key for $NODE. Enrol the node; this pod waits."
              until [ -f "/keys/$NODE.nk" ]; do sleep 2; done
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          securityContext: {runAsUser: 0, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: keys, mountPath: /keys, readOnly: true}]
      containers:
        - name: collect
          image: gpuledger:latest
          command: [gpuledger-collect, --metrics-listen, "0.0.0.0:9871"]
          args: []
          env:
            - {name: GPULEDGER_HOST, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: GPULEDGER_ROOT, value: /host}
            - {name: GPULEDGER_DATA, value: /data}
            - {name: GPULEDGER_PROBE_SOCKET, value: /run/gpuledger/probe.sock}
            - {name: GPULEDGER_CLUSTER, valueFrom: {configMapKeyRef: {name: gpuledger, key: cluster}}}
            - {name: GPULEDGER_NATS_URL, valueFrom: {configMapKeyRef: {name: gpuledger, key: nats-url}}}
            - {name: GPULEDGER_NATS_CA, value: /etc/gpuledger/ca.crt}
            - {name: GPULEDGER_NATS_CREDENTIAL, value: /etc/gpuledger/node.nk}
          ports: [{name: metrics, containerPort: 9871}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30, timeoutSeconds: 5}
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 20m
              memory: 64Mi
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
            - {name: scratch, mountPath: /tmp} # for `gpuledger capture`
            - {name: socket, mountPath: /run/gpuledger}
            - {name: settings, mountPath: /etc/gpuledger/ca.crt, subPath: ca.crt, readOnly: true}
            - {name: keys, mountPath: /etc/gpuledger/node.nk, subPathExpr: $(GPULEDGER_HOST).nk, readOnly: true}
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
        - {name: scratch, emptyDir: {}}
        - {name: settings, configMap: {name: gpuledger}}
        - {name: keys, secret: {secretName: gpuledger-nodes, defaultMode: 0400}}
