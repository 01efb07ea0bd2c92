# A pod whose kernels are counted and timed. The collector's DaemonSet provides both directories.
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  restartPolicy: Never
  containers:
    - name: train
      image: rocm/pytorch
      command: [python, train.py]
      env: [{name: LD_PRELOAD, value: /opt/gpuledger/libgpuledger-probe.so}]
      resources:
        limits: {amd.com/gpu: 1}
      volumeMounts:
        - {name: probe, mountPath: /opt/gpuledger, readOnly: true}
        - {name: socket, mountPath: /run/gpuledger, readOnly: true}
  volumes:
    - {name: probe, hostPath: {path: /opt/gpuledger, type: Directory}}
    - {name: socket, hostPath: {path: /run/gpuledger, type: Directory}}
