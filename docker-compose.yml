# Run `make build && deploy/compose/setup` first: there are no default passwords. See docs/compose.md.
name: gpuledger

x-gpuledger: &gpuledger
  build: .
  user: ${KEY_OWNER:?run deploy/compose/setup}
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  restart: unless-stopped

x-nats: &nats
  GPULEDGER_NATS_URL: tls://nats:4222
  GPULEDGER_NATS_CA: /etc/gpuledger/ca.crt

x-often: &often {interval: 10s, timeout: 5s, retries: 12}

services:
  postgres:
    image: postgres:15
    command: [postgres, -c, shared_buffers=1GB, -c, max_wal_size=4GB, -c, jit=off, -c, random_page_cost=1.1]
    environment:
      POSTGRES_DB: gpuledger
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/compose/setup}
      OWNER_PASSWORD: ${OWNER_PASSWORD:?run deploy/compose/setup}
      INGEST_PASSWORD: ${INGEST_PASSWORD:?run deploy/compose/setup}
      READER_PASSWORD: ${READER_PASSWORD:?run deploy/compose/setup}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./migrations/roles.sql:/docker-entrypoint-initdb.d/1-roles.sql:ro
      - ./deploy/compose/passwords.sql:/docker-entrypoint-initdb.d/2-passwords.sql:ro
    ports: [127.0.0.1:15432:5432] # the machine may have a Postgres of its own
    shm_size: 1gb
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432"] # over TCP, which is closed during the first set-up
    restart: unless-stopped

  nats:
    image: nats:2.15-alpine
    command: [nats-server, --config, /etc/gpuledger/nats.conf, --http_port, "8222"]
    environment:
      SERVER_KEY: /etc/gpuledger/server.key
    volumes:
      - nats:/var/lib/gpuledger-broker
      - ./deploy/nats.conf:/etc/gpuledger/nats.conf:ro
      - ./credentials/authorization.conf:/etc/gpuledger/authorization.conf:ro
      - ./credentials/server.crt:/etc/gpuledger/server.crt:ro
      - ./credentials/server.key:/etc/gpuledger/server.key:ro
    ports: ["${LISTEN:-127.0.0.1}:4222:4222"]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
    restart: unless-stopped

  migrate:
    <<: *gpuledger
    command: [migrate]
    environment:
      GPULEDGER_DATABASE_URL: postgres://gpuledger_owner:${OWNER_PASSWORD}@postgres:5432/gpuledger
    depends_on:
      postgres: {condition: service_healthy}
    restart: "no"

  ingest:
    <<: *gpuledger
    command: [ingest, --metrics-listen, "0.0.0.0:9872"]
    environment: # `docker compose exec ingest gpuledger status` has these too
      <<: *nats
      GPULEDGER_NATS_CREDENTIAL: /etc/gpuledger/ingester.nk
      GPULEDGER_DATABASE_URL: postgres://gpuledger_ingest:${INGEST_PASSWORD}@postgres:5432/gpuledger
    volumes:
      - ./credentials/ca.crt:/etc/gpuledger/ca.crt:ro
      - ./credentials/ingester.nk:/etc/gpuledger/ingester.nk:ro
    ports: [127.0.0.1:9872:9872]
    healthcheck:
      <<: *often
      test: [CMD, curl, -fsS, "http://127.0.0.1:9872/readyz"]
    depends_on:
      nats: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}

  web:
    <<: *gpuledger
    command: [serve, --listen, "0.0.0.0:9870", --web-config, /etc/gpuledger/web.yml]
    environment:
      GPULEDGER_DATABASE_URL: postgres://gpuledger_reader:${READER_PASSWORD}@postgres:5432/gpuledger
    volumes:
      - ./credentials/ca.crt:/etc/gpuledger/ca.crt:ro
      - ./credentials/server.crt:/etc/gpuledger/server.crt:ro
      - ./credentials/server.key:/etc/gpuledger/server.key:ro
      - ./credentials/web.yml:/etc/gpuledger/web.yml:ro
    ports: ["${LISTEN:-127.0.0.1}:9870:9870"]
    healthcheck:
      <<: *often
      test: [CMD, curl, -sS, --cacert, /etc/gpuledger/ca.crt, "https://127.0.0.1:9870/"] # being asked to log in will do
    depends_on:
      migrate: {condition: service_completed_successfully}

  grafana:
    image: grafana/grafana:12.0.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/compose/setup}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      PGHOST: postgres:5432
      PGDATABASE: gpuledger
      PGPASSWORD: ${READER_PASSWORD}
    volumes:
      - grafana:/var/lib/grafana
      - ./dashboards/provisioning:/etc/grafana/provisioning:ro
      - ./dashboards/json:/var/lib/grafana/dashboards:ro
    ports: [127.0.0.1:3000:3000]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    depends_on:
      migrate: {condition: service_completed_successfully}
    restart: unless-stopped

  # This machine's own GPUs. deploy/systemd/gpuledger-collect.service says why it needs each right.
  collect:
    <<: *gpuledger
    profiles: [collector]
    command: [collect, --metrics-listen, "0.0.0.0:9871"]
    environment:
      <<: *nats
      GPULEDGER_NATS_CREDENTIAL: /etc/gpuledger/node.nk
      GPULEDGER_ROOT: /host
      GPULEDGER_HOST: ${NODE:?run deploy/compose/setup}
      GPULEDGER_PROBE_SOCKET: /run/gpuledger/probe.sock
    user: "0:0"
    tmpfs: [/tmp] # for `gpuledger capture`
    pid: host
    cgroup: host
    cap_add: [DAC_READ_SEARCH, SYS_PTRACE, SETUID, SETGID, SYSLOG]
    security_opt: [no-new-privileges:true, apparmor:unconfined, label:disable] # either would hide the host's processes
    device_cgroup_rules: ["c 226:* rw", "c 1:11 r"] # render nodes, and the kernel's log
    volumes:
      - spool:/data
      - /sys:/host/sys:ro
      - /proc:/host/proc:ro
      - /dev/kmsg:/host/dev/kmsg:ro
      - /etc:/host/etc:ro
      - /run/gpuledger:/run/gpuledger
      - ./credentials/ca.crt:/etc/gpuledger/ca.crt:ro
      - ./credentials/nodes/default/${NODE}.nk:/etc/gpuledger/node.nk:ro
    healthcheck:
      <<: *often
      test: [CMD, curl, -fsS, "http://127.0.0.1:9871/readyz"]
    depends_on:
      ingest: {condition: service_healthy}

  # The demo's fleet, as cluster "simulated".
  simulate:
    <<: *gpuledger
    profiles: [simulated]
    command: [simulate, --nats-credential, /etc/gpuledger/simulator.nk]
    environment: *nats
    volumes:
      - simulation:/data
      - ./credentials/ca.crt:/etc/gpuledger/ca.crt:ro
      - ./credentials/simulator.nk:/etc/gpuledger/simulator.nk:ro
    depends_on:
      ingest: {condition: service_healthy}

volumes: {postgres: {}, nats: {}, grafana: {}, spool: {}, simulation: {}}
