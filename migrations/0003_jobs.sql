-- +goose Up
CREATE TABLE ledger.process (
    process_key  uuid PRIMARY KEY,
    host_key     uuid NOT NULL,
    boot_id      uuid NOT NULL,
    run_id       uuid NOT NULL,
    seq          bigint NOT NULL,
    uptime_ns    bigint NOT NULL,
    read_at      timestamptz,
    pid          integer NOT NULL,
    start_ticks  bigint NOT NULL CHECK (start_ticks BETWEEN 0 AND 9e11), -- its nanoseconds fit a bigint
    topology_key uuid,
    parent_pid   integer,
    command      text,
    uid          bigint,
    user_name    text,
    env          jsonb,
    env_cut      text[],
    cpus         text,
    rocm_release text,
    opened_kfd   boolean NOT NULL,
    accessible   integer[],
    used         integer[],
    ended_ns     bigint CHECK (ended_ns >= 0),
    scheduler    text NOT NULL CHECK (scheduler <> ''),
    job_id       text NOT NULL CHECK (job_id <> ''),
    attempt      integer NOT NULL,
    job_name     text,
    account      text,
    partition    text,
    step         text,
    task         integer,
    container    text,
    granted      integer[]
);
CREATE INDEX ON ledger.process (job_id);
CREATE INDEX ON ledger.process (topology_key);
CREATE INDEX ON ledger.process (run_id) WHERE ended_ns IS NULL;

CREATE TABLE cache.process (
    process_key    uuid PRIMARY KEY,
    job_key        uuid,
    rank           integer,
    started_at     timestamptz,
    ended_at       timestamptz,
    runtime_env    jsonb,     -- the environment as the probe saw it
    hip_seen       integer[], -- the devices that the runtimes listed to the probe
    opencl_seen    integer[],
    derivation_key uuid,
    -- Whether it was seen with a GPU that the inference hides from HSA, or from HIP.
    hsa_overruled  boolean NOT NULL DEFAULT false,
    hip_overruled  boolean NOT NULL DEFAULT false
);
CREATE INDEX ON cache.process (job_key);

-- rules.visibility, once for all processes with the same topology, access and variables.
CREATE TABLE cache.visibility (
    derivation_key   uuid,
    node_id          integer,
    accessible       boolean,
    rocr_index       integer,
    hsa_index        integer,
    hip_index        integer,
    cuda_index       integer,
    opencl_index     integer,
    hidden_by        text,
    opencl_hidden_by text,
    cut_short        text,
    isa              text,
    sdk_hsa          boolean,
    sdk_hip          boolean,
    PRIMARY KEY (derivation_key, node_id)
);

CREATE TABLE cache.job (
    job_key         uuid PRIMARY KEY,
    cluster         text NOT NULL,
    scheduler       text NOT NULL,
    job_id          text NOT NULL,
    attempt         integer NOT NULL,
    generation      integer NOT NULL, -- how many earlier jobs had the same id
    array_id        text,
    job_name        text,
    user_name       text,
    account         text,
    partition       text,
    submitted_at    timestamptz,
    started_at      timestamptz,
    last_seen_at    timestamptz,
    is_open         boolean NOT NULL, -- some process was never seen to end
    scheduler_state text,
    exit_code       text,
    booked_gpus     integer, -- by the scheduler's accounting
    process_count   integer NOT NULL,
    rank_count      integer NOT NULL
);
CREATE INDEX ON cache.job (job_id);
CREATE INDEX ON cache.job (array_id) WHERE array_id IS NOT NULL;
CREATE INDEX ON cache.job (started_at);
CREATE INDEX ON cache.job (last_seen_at) WHERE scheduler IN ('user', 'container');

-- A job's share of one host.
CREATE TABLE cache.job_host (
    job_key      uuid,
    host_key     uuid,
    topology_key uuid,
    opened_kfd   boolean NOT NULL,
    granted      integer[],
    grant_source text,
    used         integer[] NOT NULL,
    -- Slurm holds all of a job's hosts for all of its time, so these are the whole job's.
    started_at   timestamptz,
    ended_at     timestamptz, -- NULL while it is open
    PRIMARY KEY (job_key, host_key)
);
CREATE INDEX ON cache.job_host (host_key, ended_at);

CREATE TABLE cache.job_finding (
    job_key  uuid,
    code     text,
    severity text NOT NULL CHECK (severity IN ('error', 'warning', 'advice')),
    basis    text NOT NULL CHECK (basis IN ('observed', 'inferred')),
    evidence text NOT NULL,
    fix      text NOT NULL,
    PRIMARY KEY (job_key, code)
);
