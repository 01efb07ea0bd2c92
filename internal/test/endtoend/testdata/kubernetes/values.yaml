image: localhost/gpuledger:1
cluster: lab
hostNetwork: true
natsURL: tls://localhost:4222 # there is no DNS
watcher: {args: [--poll-every, 500ms]}
ingester: {args: [--stream-size, 64MiB]}
probedNamespaces: [default]
