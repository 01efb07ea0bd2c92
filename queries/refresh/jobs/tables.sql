-- The working tables of the stage jobs. They are private to a connection, and each commit empties them.
-- The files in findings/ read job, job_host, process and chain.

-- The batch. A job that no longer exists is here too, so that its findings go.
CREATE TEMP TABLE IF NOT EXISTS taken_job (
    job_key uuid PRIMARY KEY,
    since   timestamptz NOT NULL
) ON COMMIT DELETE ROWS;

-- One row a job, as in rules.job.
CREATE TEMP TABLE IF NOT EXISTS job (
    job_key         uuid PRIMARY KEY,
    cluster         text NOT NULL,
    scheduler       text NOT NULL,
    job_id          text NOT NULL,
    job_name        text,
    account         text,
    user_name       text,
    state           text NOT NULL,
    started_at      timestamptz,
    ended_at        timestamptz,
    last_seen_at    timestamptz,
    scheduler_state text,
    exit_code       text,
    booked_gpus     integer
) ON COMMIT DELETE ROWS;

-- One row a job and host, as in the view job_hosts.
CREATE TEMP TABLE IF NOT EXISTS job_host (
    job_key      uuid,
    host_key     uuid,
    host         text NOT NULL,
    topology_key uuid,
    granted      integer[],
    grant_source text,
    grant_basis  text NOT NULL, -- observed or inferred
    used         integer[] NOT NULL,
    started_at   timestamptz,
    is_seen      boolean NOT NULL,
    booked_gpus  float8,
    together     integer[] NOT NULL, -- the GPUs that are meant to work as one: the grant, or else those used
    PRIMARY KEY (job_key, host_key)
) ON COMMIT DELETE ROWS;

-- One row for each group of like processes, as in rules.process_group.
CREATE TEMP TABLE IF NOT EXISTS process (
    process_key    uuid PRIMARY KEY,
    group_key      uuid,
    process_count  integer NOT NULL,
    job_key        uuid NOT NULL,
    host_key       uuid NOT NULL,
    host           text NOT NULL,
    pid            integer,
    scheduler      text NOT NULL,
    step           text, -- members may differ in its number
    rank           integer,
    started_at     timestamptz,
    last_seen_at   timestamptz,
    env            jsonb,
    env_observed   boolean NOT NULL,
    cpus           text,
    topology_key   uuid,
    opened_kfd     boolean NOT NULL,
    accessible     integer[],
    used           integer[],
    has_ended      boolean NOT NULL,
    own_lists      text[] NOT NULL, -- the device lists that the probe saw the program change after exec
    -- The rest sums up its rows in chain.
    hsa_nodes      integer[], -- what ROCr lists; NULL if that is nothing, or unknown
    hip_nodes      integer[], -- what HIP lists, in order; NULL if that is unknown
    basis          text,
    speaks_for_job boolean,
    cut_short      text,
    cut_code       text
) ON COMMIT DELETE ROWS;
CREATE INDEX IF NOT EXISTS process_of_share ON process (job_key, host_key);

-- One row for each of those groups and each GPU of its host, as in rules.chain.
CREATE TEMP TABLE IF NOT EXISTS chain (
    process_key    uuid,
    node_id        integer,
    job_key        uuid NOT NULL,
    host_key       uuid NOT NULL,
    granted        boolean,
    accessible     boolean,
    hsa_index      integer,
    hip_index      integer,
    cuda_index     integer,
    used           boolean,
    hidden_by      text,
    hidden_code    text,
    cut_short      text,
    cut_code       text,
    basis          text NOT NULL,
    speaks_for_job boolean,
    rank           integer,
    isa            text,
    processor      text,
    cu_count       bigint,
    PRIMARY KEY (process_key, node_id)
) ON COMMIT DELETE ROWS;

-- The change in the hours that rest on the scheduler's word, in card-milliseconds.
CREATE TEMP TABLE IF NOT EXISTS booked_change (
    job_key   uuid NOT NULL,
    day       date NOT NULL,
    model     text NOT NULL,
    cluster   text NOT NULL,
    account   text,
    user_name text,
    booked    bigint NOT NULL, -- below 0 for what was counted before
    last_at   timestamptz
) ON COMMIT DELETE ROWS;

-- One row for each rank of a step, or process with no rank of its own, on the hosts where some may share a GPU.
CREATE TEMP TABLE IF NOT EXISTS worker (
    job_key      uuid NOT NULL,
    host_key     uuid NOT NULL,
    team         text NOT NULL,    -- the same for workers that could be spread over the GPUs
    is_rank      boolean NOT NULL,
    rank         integer,
    process_key  uuid NOT NULL,    -- a row of process that it belongs to
    pid          integer,
    nodes        integer[] NOT NULL,
    started_at   timestamptz,
    last_seen_at timestamptz,
    fewest       integer NOT NULL  -- how many of them it takes to make a crowd
) ON COMMIT DELETE ROWS;

-- The jobs whose kernel totals are summed again, with what cache.job_kernels will hold.
CREATE TEMP TABLE IF NOT EXISTS recounted_job (
    job_key  uuid PRIMARY KEY,
    cluster  text,    -- NULL if the job is gone
    day      date NOT NULL,
    progress numeric, -- NULL if it has no totals
    parts    bigint,
    version  text NOT NULL
) ON COMMIT DELETE ROWS;

-- What those jobs take away from cache.kernel_day, with sign -1, and add to it.
CREATE TEMP TABLE IF NOT EXISTS kernel_change (
    sign    integer NOT NULL,
    cluster text NOT NULL,
    day     date NOT NULL,
    sums    cache.kernel_sum[] COMPRESSION lz4 NOT NULL
) ON COMMIT DELETE ROWS;

-- How long each GPU took over each of its job's costliest kernels.
CREATE TEMP TABLE IF NOT EXISTS kernel_timing (
    job_key      uuid NOT NULL,
    kernel_key   bigint NOT NULL,
    host_key     uuid NOT NULL,
    topology_key uuid,
    node_id      integer,
    rank         integer,
    calls        float8 NOT NULL,
    timed        float8 NOT NULL,
    mean_ns      float8 NOT NULL
) ON COMMIT DELETE ROWS;

-- The memory that was in each job's way when it started.
CREATE TEMP TABLE IF NOT EXISTS dirt (
    job_key     uuid NOT NULL,
    host_key    uuid NOT NULL,
    nodes       integer[] NOT NULL, -- the job's GPUs that it lay on
    vram_bytes  numeric NOT NULL,
    is_stranded boolean NOT NULL,   -- no process owned it
    blame       text NOT NULL       -- a sentence on whose it was
) ON COMMIT DELETE ROWS;

-- The samples of each job and host that have not yet been searched for stalls.
CREATE TEMP TABLE IF NOT EXISTS stall_search (
    job_key  uuid,
    host_key uuid,
    basis    uuid NOT NULL,
    cards    text[] NOT NULL,
    since    timestamptz NOT NULL,
    until    timestamptz NOT NULL,
    has_more boolean NOT NULL, -- the rest is left for the next turn
    PRIMARY KEY (job_key, host_key)
) ON COMMIT DELETE ROWS;

-- The cards of which each job was granted or used a part.
CREATE TEMP TABLE IF NOT EXISTS held_card (
    job_key     uuid,
    host_key    uuid,
    pci_address text,
    nodes       integer[] NOT NULL,
    since       timestamptz NOT NULL,
    ended_at    timestamptz,          -- NULL if its end was not seen
    until       timestamptz NOT NULL, -- the last time at which a fault of its own may be first read
    PRIMARY KEY (job_key, host_key, pci_address)
) ON COMMIT DELETE ROWS;

-- What befell those cards.
CREATE TEMP TABLE IF NOT EXISTS fault (
    job_key       uuid NOT NULL,
    host_key      uuid NOT NULL,
    pci_address   text NOT NULL,
    seen_at       timestamptz NOT NULL,
    uncorrectable bigint,
    deferred      bigint,
    has_vanished  boolean NOT NULL,
    was_reset     boolean NOT NULL DEFAULT false,
    is_own_doing  boolean NOT NULL DEFAULT false -- a reset that followed the job's page fault on that host
) ON COMMIT DELETE ROWS;

-- The fatal page faults of each job, as in rules.card_event.
CREATE TEMP TABLE IF NOT EXISTS page_fault (
    job_key     uuid NOT NULL,
    host_key    uuid NOT NULL,
    pci_address text,
    happened_at timestamptz NOT NULL,
    process_key uuid,
    logged_pid  integer,
    address     text
) ON COMMIT DELETE ROWS;

-- The cards that were held back under each job.
CREATE TEMP TABLE IF NOT EXISTS throttled_card (
    job_key     uuid,
    host_key    uuid,
    pci_address text,
    is_grave    boolean NOT NULL,
    severity    numeric NOT NULL, -- to put the worst first
    words       text NOT NULL,
    PRIMARY KEY (job_key, host_key, pci_address)
) ON COMMIT DELETE ROWS;
