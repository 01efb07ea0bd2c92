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

-- Thousands of launches a row. Each bytea is an array with a number for every launch, packed
-- as all the lowest bytes, then all the next ones: that compresses, and loads without a call for each
-- element. An index into shapes has 2 bytes. A time has 4, or 8 if any in its array is negative or longer.
--
-- Detail is partitioned by the day on which it arrived, not by the sender's clock:
-- late data always finds a partition, and a wrong clock cannot make or miss one.
CREATE TABLE ledger.launches (
    stored_on   date NOT NULL,
    process_key uuid NOT NULL,
    origin_ns   bigint NOT NULL,
    wall_clock  boolean NOT NULL,
    launches    integer NOT NULL,
    shapes      ledger.shape[] COMPRESSION lz4 NOT NULL,
    shape       bytea COMPRESSION lz4 NOT NULL,
    start_ns    bytea COMPRESSION lz4 NOT NULL,
    duration_ns bytea COMPRESSION lz4 NOT NULL,
    queued_ns   bytea COMPRESSION lz4,
    submit_ns   bytea COMPRESSION lz4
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
