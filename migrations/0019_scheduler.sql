-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table.
LOCK TABLE ledger.accounting, cache.job_host, cache.usage_day, cache.job_usage;

CREATE TYPE ledger.placement AS (hosts text[], gpu_indexes text[]);

ALTER TABLE ledger.accounting
    ADD COLUMN run_id         uuid,
    ADD COLUMN is_watched     boolean NOT NULL DEFAULT false, -- it holds for as long as its watcher's run does
    ADD COLUMN qos            text,
    ADD COLUMN asked_gpus     integer,
    ADD COLUMN asked_nodes    integer,
    ADD COLUMN gpu_type       text,
    ADD COLUMN time_limit_s   bigint,
    ADD COLUMN tasks          integer,
    ADD COLUMN eligible_at    timestamptz,
    ADD COLUMN reason         text,
    ADD COLUMN placement      ledger.placement,
    ADD COLUMN last_listed_at timestamptz,
    ADD COLUMN restarts       integer,
    ADD COLUMN image          text,
    ADD COLUMN image_digest   text,
    ADD COLUMN workload_kind  text,
    ADD COLUMN workload       text,
    ADD COLUMN workload_id    text,
    ADD COLUMN workload_role  text,
    ADD COLUMN workload_index integer;
ALTER TABLE ledger.accounting ALTER COLUMN is_watched DROP DEFAULT; -- the ingester fills only columns with none

-- Each run of a scheduler's watcher, as of its last heartbeat.
CREATE TABLE ledger.watch (
    run_id      uuid,
    cluster     text,
    scheduler   text NOT NULL,
    seq         bigint NOT NULL,
    read_at     timestamptz NOT NULL,
    received_at timestamptz NOT NULL,
    polled_at   timestamptz,
    error       text,
    version     text NOT NULL,
    PRIMARY KEY (run_id, cluster)
) WITH (fillfactor = 50);

-- All that a scheduler has said of its nodes, and the latest for each.
CREATE TABLE ledger.offer (
    cluster    text,
    scheduler  text,
    node       text,
    read_at    timestamptz,
    run_id     uuid NOT NULL,
    gpus       integer CHECK (gpus >= 0),
    gpu_type   text,
    partitions text[],
    flags      text[],
    reason     text,
    since      timestamptz,
    PRIMARY KEY (cluster, scheduler, node, read_at)
);
CREATE TABLE ledger.latest_offer (
    LIKE ledger.offer,
    PRIMARY KEY (cluster, scheduler, node)
);
CREATE INDEX ON ledger.latest_offer (cluster, lower(split_part(node, '.', 1)));

-- What the refresh last took each run to be.
CREATE TABLE cache.watch (
    run_id        uuid,
    cluster       text,
    is_live       boolean NOT NULL,
    counted_until timestamptz, -- the hours of its running jobs
    PRIMARY KEY (run_id, cluster)
);
CREATE INDEX ON cache.watch (run_id) WHERE is_live;

-- What the scheduler's records of a job say, taken together. The view job_requests describes the columns.
CREATE TABLE cache.booking (
    job_key        uuid PRIMARY KEY,
    run_id         uuid,        -- of the watcher that lists it now
    listed_until   timestamptz, -- when a watcher last did, if none does now and its end is unknown
    is_waiting     boolean NOT NULL,
    qos            text,
    asked_gpus     integer,
    asked_nodes    integer,
    gpu_type       text,
    time_limit_s   bigint,
    tasks          integer,
    eligible_at    timestamptz,
    started_at     timestamptz,
    reason         text,
    placement      ledger.placement,
    restarts       integer,
    image          text,
    image_digest   text,
    workload_kind  text,
    workload       text,
    workload_id    text,
    workload_role  text,
    workload_index integer
);
CREATE INDEX ON cache.booking (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX ON cache.booking USING hash (workload);
CREATE INDEX ON cache.booking USING hash (workload_id);

ALTER TABLE cache.job_host
    ADD COLUMN is_seen      boolean NOT NULL DEFAULT true, -- false if only the scheduler puts the job there
    ADD COLUMN booked_gpus  float8,      -- its part of the scheduler's count; NULL if there is none
    ADD COLUMN booked_until timestamptz; -- for an open job, until when the scheduler says that it holds the host

CREATE TABLE cache.disagreement (
    job_key        uuid NOT NULL,
    topic          text NOT NULL,
    host_key       uuid,
    scheduler_says text NOT NULL,
    nodes_say      text NOT NULL
);
CREATE INDEX ON cache.disagreement (job_key);

-- The card-milliseconds that rest on the scheduler's word alone: what each job last added to the two totals.
CREATE TABLE cache.booked_day (
    job_key   uuid,
    day       date,
    model     text,
    cluster   text NOT NULL,
    account   text,
    user_name text,
    booked    bigint NOT NULL,
    PRIMARY KEY (job_key, day, model)
);
ALTER TABLE cache.usage_day ADD COLUMN booked bigint NOT NULL DEFAULT 0;
ALTER TABLE cache.job_usage ADD COLUMN booked bigint NOT NULL DEFAULT 0;
