# The manual's page on Kubernetes says how to make the Secrets. Install one release in a namespace.
image: gpuledger:latest # build it from the Dockerfile, and name it in your registry
imagePullSecrets: []
cluster: k8s # as given to `gpuledger credentials --cluster`
ca: "" # give it as --set-file ca=credentials/ca.crt
natsURL: "" # by default, this chart's broker
hostNetwork: false # for every pod

# Each part's args are further flags of its command.
collector:
  enabled: true
  args: []
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: # either one; the second is for the virtual functions that clouds hand out
          - matchExpressions: [{key: feature.node.kubernetes.io/amd-gpu, operator: In, values: ["true"]}]
          - matchExpressions: [{key: feature.node.kubernetes.io/amd-vgpu, operator: In, values: ["true"]}]
  resources: {requests: {cpu: 20m, memory: 64Mi}, limits: {memory: 1Gi}}

watcher:
  enabled: true
  args: []
  resources: {requests: {cpu: 20m, memory: 128Mi}, limits: {memory: 2Gi}}

# The broker, the ingester and the web page. Switch them off if the server is outside the cluster.
server:
  enabled: true
  databaseSecret: gpuledger-database # has the URL of each role, under the keys owner, ingest and reader

broker:
  serviceType: ClusterIP
  storage: 20Gi # NATS offers its three streams, of 4 GiB each, only three quarters of the free space
  storageClass: "" # the cluster's default
  resources: {requests: {cpu: 100m, memory: 256Mi}}

ingester:
  replicas: 1
  args: []
  resources: {requests: {cpu: 100m, memory: 256Mi}}

web:
  serviceType: ClusterIP
  args: []
  resources: {requests: {cpu: 20m, memory: 64Mi}}

# A PodMonitor and a PrometheusRule. They need the Prometheus operator.
monitors:
  enabled: false
  labels: {} # those by which your Prometheus selects them

# These namespaces get claims on the probe and its socket, for pods that Pod Security allows no hostPath.
probedNamespaces: []
