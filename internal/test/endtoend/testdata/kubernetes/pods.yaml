# There is no network for pods, so each uses the node's.
apiVersion: v1
kind: Pod
metadata: {name: granted}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers: [{name: main, image: "localhost/tools:1", resources: {limits: {amd.com/gpu: 2}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: failed}
spec:
  hostNetwork: true
  restartPolicy: Never
  containers:
    - {name: main, image: "localhost/tools:1", command: [sh, -c, sleep 3; exit 3], resources: {limits: {amd.com/gpu: 1}}}
---
apiVersion: v1
kind: Pod
metadata: {name: greedy}
spec:
  hostNetwork: true
  restartPolicy: Never
  containers:
    - name: main
      image: localhost/tools:1
      command: [sh, -c, sleep 2; exec dd if=/dev/zero of=/dev/null bs=100M count=1]
      resources: {limits: {amd.com/gpu: 1, memory: 32Mi}}
---
apiVersion: v1
kind: Pod
metadata: {name: pending}
spec:
  containers: [{name: main, image: "localhost/tools:1", resources: {limits: {amd.com/gpu: 9}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: three}
spec:
  devices: {requests: [{name: gpus, exactly: {deviceClassName: gpu.amd.com, count: 3}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: claimant}
spec:
  resourceClaims: [{name: gpus, resourceClaimName: three}]
  containers: [{name: main, image: "localhost/tools:1", resources: {claims: [{name: gpus}]}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: pair}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    spec:
      hostNetwork: true
      restartPolicy: Never
      containers: [{name: main, image: "localhost/tools:1", command: [sleep, "4"], resources: {limits: {amd.com/gpu: 1}}}]
