# gpuledger's settings. A flag or a GPULEDGER_* variable overrides a key here.
# Every user's commands read this file, so keep passwords out of it. A node needs only:
#
#   nats-url: tls://ledger.example.org:4222
#   nats-ca: /etc/gpuledger/ca.crt
#
# The services' settings follow, each with its default.

# collect, up: variables to collect beside the built-in ones; * matches anything
#allow-env:

# run: the percentage of the job's time that timing may cost
#budget: 1%

# all: the cluster's name
#cluster: default

# all: the data directory (default $XDG_STATE_HOME/gpuledger)
#data:

# all: Postgres's URL (default: the stack in the data directory)
#database-url:

# ingest, up: after how many days each process's kernel totals are folded into its job's, for good; 0 for never
#fold-days: 0

# capture, check, collect, up: Slurm's gres.conf file (default: its usual places)
#gres-conf:

# capture, check, collect, up: this node's name (default: the root's host name)
#host:

# collect, up: between scans; samples and heartbeats come every 10 and 30 scans
#interval: 1s

# collect, up: the variable that holds another scheduler's job id, such as PBS_JOBID
#job-variable:

# run: timed launches to keep one by one, a second and GPU
#keep: 2

# check, collect, up: the kubelet's pod-resources socket
#kubelet-socket: /var/lib/kubelet/pod-resources/kubelet.sock

# ingest, up: how long single kernel launches are kept
#launch-days: 7

# serve: the address to serve on
#listen: 127.0.0.1:9870

# all: text or json
#log-format: text

# all: the least level that is logged: debug, info, warn or error
#log-level: INFO

# collect, ingest, watch kubernetes, watch slurm: the address for /metrics, /healthz and /readyz, such as 127.0.0.1:9871 (default none)
#metrics-listen:

# collect, ingest, watch kubernetes, watch slurm: a Prometheus web configuration file with TLS and logins for that address
#metrics-web-config:

# collect, up: daemons whose work on a GPU is not use: commands, and pods as NAMESPACE/NAME; * matches anything
#monitors:

# all: a file with the authority that signed NATS's certificate; makes TLS required
#nats-ca:

# all: a file with an nkey seed
#nats-credential:

# all: NATS's URLs, with commas between (default: the stack in the data directory)
#nats-url:

# serve: the users of that proxy who see all; the others see only their own jobs
#operators:

# run: the probe's file (default: the installed one, or else one built on first use)
#probe-library:

# collect: the socket for probes (default /run/gpuledger/probe.sock)
#probe-socket:

# ingest, up: after how many days a job's processes are dropped, leaving its verdict, hours and energy; 0 for never
#process-days: 0

# serve: the addresses or ranges from which that proxy connects; all others are refused
#proxies:

# ingest, up: how long a reader may keep one transaction open; negative for no limit
#reader-timeout: 2h0m0s

# ingest, up: how long a dead ingester keeps its messages from the others
#redeliver-after: 30s

# ingest, up: how many batches of jobs and hosts are derived at once; each takes a core of Postgres
#refresh-workers: 2

# ingest: copies of each stream; 3 on a NATS cluster
#replicas: 1

# capture, check, collect, up: the directory that holds sys/, proc/ and etc/, or a capture
#root: /

# ingest, up: how long the 10-second samples are kept
#sample-days: 30

# collect, up, watch kubernetes, watch slurm: the most that waits on disk for the broker
#spool-size: 256 MiB

# ingest, up: the most that each of the three streams holds
#stream-size: 4.0 GiB

# serve: the header in which a login proxy names the user, such as X-Forwarded-User
#user-header:

# serve: a Prometheus web configuration file with TLS and logins
#web-config:
