# A probed pod that passes the level "restricted" of Pod Security. Name its namespace in the chart's probedNamespaces.
apiVersion: v1
kind: Pod
metadata:
  name: train-restricted
spec:
  restartPolicy: Never
  securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: train
      image: rocm/pytorch
      command: [python, train.py]
      env: [{name: LD_PRELOAD, value: /opt/gpuledger/libgpuledger-probe.so}]
      resources:
        limits: {amd.com/gpu: 1}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts:
        - {name: probe, mountPath: /opt/gpuledger, readOnly: true}
        - {name: socket, mountPath: /run/gpuledger, readOnly: true}
  volumes:
    - {name: probe, persistentVolumeClaim: {claimName: gpuledger-probe, readOnly: true}}
    - {name: socket, persistentVolumeClaim: {claimName: gpuledger-socket, readOnly: true}}
