-- +goose Up
CREATE TABLE ledger.kernel (
    kernel_key bigint PRIMARY KEY,
    name       text COMPRESSION lz4 NOT NULL,
    demangled  text COMPRESSION lz4 NOT NULL
);

CREATE TYPE ledger.shape AS (
    kernel_key bigint,
    node_id    integer,
    stream     numeric(20),
    engine_id  bigint,
    grid       bigint[],
    block      bigint[]
);

-- Thousands of launches a row. Each time is a 32-bit low word and a high word:
-- high × 2^32 + low. A high array is NULL if it is all zeros, as it mostly is.
--
-- Detail is partitioned by the day on which it arrived, not by the sender's clock:
-- late data always finds a partition, and a wrong clock cannot make or miss one.
CREATE TABLE ledger.launches (
    stored_on     date NOT NULL,
    process_key   uuid NOT NULL,
    origin_ns     bigint NOT NULL,
    wall_clock    boolean NOT NULL,
    shapes        ledger.shape[] COMPRESSION lz4 NOT NULL,
    shape         smallint[] COMPRESSION lz4 NOT NULL,
    start_low     integer[] COMPRESSION lz4 NOT NULL,
    start_high    integer[] COMPRESSION lz4,
    duration_low  integer[] COMPRESSION lz4 NOT NULL,
    duration_high integer[] COMPRESSION lz4,
    queued_low    integer[] COMPRESSION lz4,
    queued_high   integer[] COMPRESSION lz4,
    submit_low    integer[] COMPRESSION lz4,
    submit_high   integer[] COMPRESSION lz4
) PARTITION BY LIST (stored_on);
CREATE INDEX ON ledger.launches (process_key);

-- Imports are outside retention.
CREATE TABLE ledger.launches_imported PARTITION OF ledger.launches FOR VALUES IN ('infinity');

CREATE TYPE ledger.kernel_total AS (
    kernel_key bigint,
    node_id    integer,
    engine_id  bigint,
    calls      bigint,
    timed      bigint,
    total_ns   bigint,
    buckets    smallint[],
    weights    real[]
);

CREATE TABLE ledger.kernel_totals (
    process_key uuid,
    session     bigint,
    part        integer,
    run_id      uuid NOT NULL,
    seq         bigint NOT NULL,
    uptime_ns   bigint NOT NULL,
    progress    bigint NOT NULL,
    totals      ledger.kernel_total[] COMPRESSION lz4 NOT NULL,
    PRIMARY KEY (process_key, session, part)
);
