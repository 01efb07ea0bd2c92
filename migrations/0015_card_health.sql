-- +goose Up
LOCK TABLE ledger.error_counts, cache.handover;

-- NULL where the driver or the collector does not count them. The check would read the table, so it is for new rows.
ALTER TABLE ledger.error_counts ADD COLUMN deferred bigint;
ALTER TABLE ledger.error_counts ADD CHECK (deferred >= 0) NOT VALID;

-- Who held the memory. These are NULL in the rows of release 0.1 whose samples had expired.
ALTER TABLE cache.handover
    ADD COLUMN holder_keys  uuid[],   -- the processes with memory on the GPU
    ADD COLUMN holder_bytes bigint[], -- what each of them held
    ADD COLUMN is_stranded  boolean;  -- the card held memory, and no process did

-- The tables below outlive the samples that they come from, so they are never emptied.

-- The stretches behind STALLED. Those of one job and GPU never overlap.
CREATE TABLE cache.stall (
    job_key     uuid NOT NULL,
    host_key    uuid NOT NULL,
    node_id     integer NOT NULL,
    during      tstzrange NOT NULL,
    process_key uuid -- one that held the memory. If it moves to another job, the stall follows it
);
CREATE INDEX ON cache.stall (job_key);

-- How far a job's samples on a host have been searched for stalls.
CREATE TABLE cache.stall_cursor (
    job_key    uuid,
    host_key   uuid,
    basis      uuid NOT NULL, -- a hash of the rules' version and the job's GPUs
    read_until timestamptz NOT NULL,
    PRIMARY KEY (job_key, host_key)
) WITH (fillfactor = 85);

-- The last sample in which a job held memory on a GPU, from the minute before its end.
CREATE TABLE cache.last_memory (
    job_key    uuid,
    host_key   uuid,
    node_id    integer,
    sampled_at timestamptz NOT NULL,
    vram_bytes bigint NOT NULL, -- in use on the GPU
    own_bytes  bigint NOT NULL, -- the job's part of that
    PRIMARY KEY (job_key, host_key, node_id)
);

-- Each stretch in which a card held memory that no process owned.
CREATE TABLE cache.stranded (
    host_key     uuid NOT NULL,
    boot_id      uuid NOT NULL,
    topology_key uuid,
    pci_address  text NOT NULL,
    before_at    timestamptz,          -- the sample before it, if there was one
    first_at     timestamptz NOT NULL,
    last_at      timestamptz NOT NULL, -- the last sample that showed it
    seen_until   timestamptz NOT NULL, -- the last that did not rule it out
    cleared_at   timestamptz NOT NULL, -- the first that did, or infinity
    first_bytes  bigint NOT NULL,
    last_bytes   bigint NOT NULL,
    left_by      uuid                  -- the process that held it in the sample before
);
CREATE INDEX ON cache.stranded (host_key, cleared_at);

-- How far a host's samples have been searched for those.
CREATE TABLE cache.stranded_cursor (
    host_key   uuid PRIMARY KEY,
    read_until timestamptz NOT NULL
) WITH (fillfactor = 50);

-- Each stretch in which a host had the finding FIRMWARE_DRIFT.
CREATE TABLE cache.drift (
    host_key uuid NOT NULL,
    since    timestamptz NOT NULL,
    until    timestamptz -- NULL while it lasts
);
CREATE INDEX ON cache.drift (host_key);
