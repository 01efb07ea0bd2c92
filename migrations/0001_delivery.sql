-- +goose Up
-- Schema ledger holds what was reported, cache what is derived from it, and rules
-- the private functions and views. Users read the views in public.
CREATE SCHEMA ledger;
CREATE SCHEMA cache;
CREATE SCHEMA rules;

-- The hash of the rules and views that are installed.
CREATE TABLE ledger.rules_version (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    hash     text NOT NULL
);

CREATE TABLE ledger.host (
    host_key uuid PRIMARY KEY,
    cluster  text NOT NULL,
    host     text NOT NULL,
    UNIQUE (host, cluster)
);

-- Which messages have landed. Sequence numbers fold into ranges, so a run costs
-- one row however long it lasts, and a duplicate is known however late it comes.
CREATE TABLE ledger.delivery (
    host_key uuid,
    run_id   uuid,
    lane     text,
    landed   int8multirange NOT NULL,
    last_on  date NOT NULL DEFAULT current_date,
    PRIMARY KEY (host_key, run_id, lane)
) WITH (fillfactor = 50);

CREATE TABLE ledger.quarantine (
    message_key uuid PRIMARY KEY, -- a hash of subject and payload
    received_at timestamptz NOT NULL,
    subject     text NOT NULL,
    reason      text NOT NULL,
    payload     bytea NOT NULL
);

-- A run's latest heartbeat. From since_ns to uptime_ns the host's record is whole.
CREATE TABLE ledger.run (
    host_key       uuid,
    run_id         uuid,
    boot_id        uuid NOT NULL,
    seq            bigint NOT NULL,
    uptime_ns      bigint NOT NULL,
    read_at        timestamptz NOT NULL,
    received_at    timestamptz NOT NULL,
    since_ns       bigint NOT NULL CHECK (since_ns BETWEEN 0 AND uptime_ns),
    version        text NOT NULL,
    tally          text, -- runs with the same tally carry one count of drops on
    dropped_facts  bigint NOT NULL,
    dropped_detail bigint NOT NULL,
    spool_bytes    bigint NOT NULL,
    PRIMARY KEY (host_key, run_id)
) WITH (fillfactor = 50);

CREATE TABLE ledger.failure (
    host_key  uuid,
    run_id    uuid,
    source    text,
    since_ns  bigint CHECK (since_ns >= 0),
    seq       bigint NOT NULL,
    uptime_ns bigint NOT NULL,
    read_at   timestamptz NOT NULL,
    error     text NOT NULL,
    is_over   boolean NOT NULL,
    PRIMARY KEY (host_key, run_id, source, since_ns)
);

-- What has landed and is not yet reflected in the caches. Ingesters only append
-- here, so they never wait for the refresh, which empties it.
CREATE TABLE cache.mark (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    since        timestamptz NOT NULL DEFAULT now(),
    kind         text NOT NULL,
    host_key     uuid NOT NULL,
    run_id       uuid,
    process_key  uuid,
    topology_key uuid,
    job_id       text,
    read_at      timestamptz,
    during       tstzrange
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

CREATE TABLE cache.stale_job (
    job_key uuid PRIMARY KEY,
    since   timestamptz NOT NULL
);

CREATE TABLE cache.stale_host (
    host_key uuid PRIMARY KEY,
    since    timestamptz NOT NULL,
    during   tstzmultirange NOT NULL,
    jobs     uuid[] NOT NULL DEFAULT '{}',      -- those that were rebuilt
    turn_at  timestamptz NOT NULL DEFAULT now() -- when it last joined the queue
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

-- The scripts that failed on some data, which was then passed over.
CREATE TABLE cache.refresh_failure (
    script    text PRIMARY KEY,
    items     bigint NOT NULL,
    last_at   timestamptz NOT NULL,
    error     text NOT NULL,
    last_item jsonb NOT NULL
);

-- Whoever locks this table refreshes the caches or changes the schema. Unlike an
-- advisory lock, it is out of a reader's reach.
CREATE TABLE cache.turn ();
