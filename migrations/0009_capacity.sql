-- +goose Up
-- The next two tables hold what the hours were last computed from. Comparing them with
-- the facts tells which hours have changed.
CREATE TABLE cache.coverage (
    host_key uuid PRIMARY KEY,
    covered  tstzmultirange NOT NULL, -- by its collector's runs
    runs_key uuid                     -- changes with anything but the latest run's length
) WITH (fillfactor = 50);

CREATE TABLE cache.stretch (
    host_key     uuid NOT NULL,
    owner_key    uuid NOT NULL, -- the job; for a topology, the host
    -- topology: the host had it. grant, unused: the job was given nodes that it used at
    -- some time, or never. use: a process was alive that used them.
    kind         text NOT NULL,
    topology_key uuid NOT NULL,
    nodes        integer[],
    pid          integer,
    start_ticks  bigint,
    holder       uuid, -- see cache.hour
    account      text,
    user_name    text,
    during       tstzrange NOT NULL -- to infinity while it lasts
);
CREATE INDEX ON cache.stretch (owner_key, host_key);
CREATE INDEX ON cache.stretch (host_key, upper(during));

-- One hour of a host's cards of one model: a row for the host, and one for each job.
-- Amounts are whole card-milliseconds, so the totals below are exact however often they change.
CREATE TABLE cache.hour (
    host_key        uuid,
    hour            timestamptz,
    holder          uuid, -- the host, or a hash of the job's id and attempt, which unlike job_key never changes
    model           text,
    job_key         uuid,
    account         text,
    user_name       text,
    present         bigint NOT NULL,
    granted         bigint NOT NULL,
    touched         bigint NOT NULL,
    idle            bigint NOT NULL,
    unused          bigint NOT NULL,
    no_data         bigint NOT NULL,
    -- The rest comes from the samples, and outlives them.
    sampled         bigint NOT NULL,
    busy            bigint NOT NULL,
    histogram       bigint[], -- element n: the sampled time that was at most n sixteenths busy
    peak_vram_bytes bigint,
    windows         integer NOT NULL, -- how many of the host's sample windows were counted
    counted_until   timestamptz,      -- the end of the last
    PRIMARY KEY (host_key, hour, holder, model)
) WITH (fillfactor = 90);
CREATE INDEX ON cache.hour (job_key) WHERE job_key IS NOT NULL;

-- Totals of cache.hour.
CREATE TABLE cache.capacity_hour (
    hour    timestamptz,
    cluster text,
    model   text,
    present bigint NOT NULL,
    granted bigint NOT NULL,
    touched bigint NOT NULL,
    idle    bigint NOT NULL,
    unused  bigint NOT NULL,
    no_data bigint NOT NULL,
    sampled bigint NOT NULL,
    busy    bigint NOT NULL,
    PRIMARY KEY (hour, cluster, model)
) WITH (fillfactor = 70);

CREATE TABLE cache.usage_day (
    day       date,
    group_key uuid, -- a hash of the next four, which may be NULL or long
    cluster   text NOT NULL,
    account   text,
    user_name text,
    model     text NOT NULL,
    granted   bigint NOT NULL,
    touched   bigint NOT NULL,
    idle      bigint NOT NULL,
    unused    bigint NOT NULL,
    no_data   bigint NOT NULL,
    sampled   bigint NOT NULL,
    busy      bigint NOT NULL,
    PRIMARY KEY (day, group_key)
) WITH (fillfactor = 85);

CREATE TABLE cache.job_usage (
    job_key         uuid,
    model           text,
    granted         bigint NOT NULL,
    touched         bigint NOT NULL,
    idle            bigint NOT NULL,
    unused          bigint NOT NULL,
    no_data         bigint NOT NULL,
    sampled         bigint NOT NULL,
    busy            bigint NOT NULL,
    histogram       bigint[], -- element n: the sampled time that was at most n sixteenths busy
    peak_vram_bytes bigint,
    last_hour       timestamptz NOT NULL,
    PRIMARY KEY (job_key, model)
) WITH (fillfactor = 85);

-- What each job last added to cache.kernel_day.
CREATE TYPE cache.kernel_sum AS (kernel_key bigint, engine_id bigint, calls numeric, total_ns numeric);

CREATE TABLE cache.job_kernels (
    job_key  uuid PRIMARY KEY,
    cluster  text NOT NULL,
    day      date NOT NULL,
    progress numeric NOT NULL, -- of its rows in ledger.kernel_totals
    parts    bigint NOT NULL,  -- changes with their number, and when a process's GPUs or rank become known
    sums     cache.kernel_sum[] COMPRESSION lz4 NOT NULL
);

CREATE TABLE cache.kernel_day (
    day        date,
    kernel_key bigint,
    engine_id  bigint, -- 0 for none
    cluster    text,
    jobs       integer NOT NULL,
    calls      numeric NOT NULL,
    total_ns   numeric NOT NULL,
    PRIMARY KEY (day, kernel_key, engine_id, cluster)
) WITH (fillfactor = 85);

-- How long each GPU took over the kernels that it shared with the job's others.
CREATE TABLE cache.pace (
    job_key      uuid NOT NULL,
    host_key     uuid NOT NULL,
    topology_key uuid NOT NULL,
    node_id      integer NOT NULL,
    rank         integer,
    kernels      integer NOT NULL,
    timed        double precision NOT NULL,
    ratio        double precision NOT NULL,
    started_at   timestamptz
);
CREATE INDEX ON cache.pace (job_key);
CREATE INDEX ON cache.pace (topology_key, node_id);

-- The targets of each job's own GPU code.
CREATE TABLE cache.job_program (
    job_key  uuid NOT NULL,
    path     text NOT NULL,
    is_kpack boolean NOT NULL,
    targets  text[] NOT NULL
);
CREATE INDEX ON cache.job_program (job_key);
