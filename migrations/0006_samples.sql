-- +goose Up
-- In every series, -1 is a reading that could not be taken.
CREATE TYPE ledger.card_series AS (
    domain       bigint,
    location_id  bigint,
    busy_percent smallint[],
    vram_bytes   bigint[],
    power_watts  smallint[]
);

CREATE TYPE ledger.node_series AS (node_id integer, vram_bytes bigint[]);

CREATE TYPE ledger.process_series AS (
    pid         integer,
    start_ticks bigint,
    node_id     integer,
    vram_bytes  bigint[],
    evicted_ms  bigint[]
);

-- A few minutes of one host's samples. See ledger.launches on stored_on.
CREATE TABLE ledger.samples (
    stored_on    date NOT NULL,
    host_key     uuid NOT NULL,
    boot_id      uuid NOT NULL,
    topology_key uuid,
    during       tstzrange NOT NULL,
    offset_ms    integer[] NOT NULL, -- from the start of during
    cards        ledger.card_series[] COMPRESSION lz4,
    nodes        ledger.node_series[] COMPRESSION lz4,
    processes    ledger.process_series[] COMPRESSION lz4
) PARTITION BY LIST (stored_on);
CREATE INDEX ON ledger.samples (host_key, upper(during));
CREATE TABLE ledger.samples_imported PARTITION OF ledger.samples FOR VALUES IN ('infinity');

-- A card's error counters, each time they changed. They start at 0 with the driver.
CREATE TABLE ledger.error_counts (
    host_key      uuid NOT NULL,
    boot_id       uuid NOT NULL,
    run_id        uuid NOT NULL,
    seq           bigint NOT NULL,
    uptime_ns     bigint NOT NULL,
    read_at       timestamptz NOT NULL,
    domain        bigint NOT NULL,
    location_id   bigint NOT NULL,
    correctable   bigint NOT NULL CHECK (correctable >= 0),
    uncorrectable bigint NOT NULL CHECK (uncorrectable >= 0)
);
CREATE INDEX ON ledger.error_counts (host_key);

-- The last sample of each granted GPU before its job started. It outlives the samples, so it is never emptied.
CREATE TABLE cache.handover (
    job_key    uuid,
    host_key   uuid,
    node_id    integer,
    sampled_at timestamptz NOT NULL,
    vram_bytes bigint NOT NULL,
    PRIMARY KEY (job_key, host_key, node_id)
);
