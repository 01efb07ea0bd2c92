# The sandbox keeps its volumes in memory, and shares two cores with other tests.
services:
  postgres: {healthcheck: {retries: 100}}
  nats: {healthcheck: {retries: 100}}
  ingest: {healthcheck: {retries: 100}, environment: {GPULEDGER_STREAM_SIZE: 64MiB}}
