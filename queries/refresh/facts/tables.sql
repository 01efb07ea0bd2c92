-- The working tables of the stage facts. They are private to a connection, and each commit empties them.

-- The batch: one row for each record that has landed. The kind 'history' asks for a process to be derived again.
CREATE TEMP TABLE IF NOT EXISTS mark (
    since        timestamptz NOT NULL, -- when it joined the queue
    kind         text NOT NULL,
    host_key     uuid NOT NULL,
    run_id       uuid,
    process_key  uuid,
    topology_key uuid,
    job_id       text,
    read_at      timestamptz,
    during       tstzrange -- the time that samples cover
) ON COMMIT DELETE ROWS;

-- The imports whose last message has just landed.
CREATE TEMP TABLE IF NOT EXISTS completed_import (import_id uuid NOT NULL) ON COMMIT DELETE ROWS;

-- The watchers' runs that have begun or ceased to be believed, or have reached another quarter of an hour.
CREATE TEMP TABLE IF NOT EXISTS changed_watch (
    run_id        uuid NOT NULL,
    cluster       text NOT NULL,
    is_live       boolean NOT NULL,
    was_live      boolean NOT NULL,
    counted_until timestamptz
) ON COMMIT DELETE ROWS;

-- The marked topologies whose agents have all arrived.
CREATE TEMP TABLE IF NOT EXISTS whole_topology (
    topology_key uuid NOT NULL,
    is_new       boolean NOT NULL -- its GPUs were unknown until now
) ON COMMIT DELETE ROWS;

-- Each run and each announced topology of the marked hosts.
CREATE TEMP TABLE IF NOT EXISTS host_event (
    host_key     uuid NOT NULL,
    position     bigint NOT NULL, -- 1 is the host's first
    run_id       uuid NOT NULL,
    topology_key uuid,            -- NULL for a run
    read_at      timestamptz
) ON COMMIT DELETE ROWS;

-- What cache.topology_span should hold for those hosts.
CREATE TEMP TABLE IF NOT EXISTS new_span (
    host_key     uuid,
    position     integer,
    topology_key uuid NOT NULL,
    valid_from   timestamptz,
    valid_to     timestamptz,
    PRIMARY KEY (host_key, position)
) ON COMMIT DELETE ROWS;

-- The hosts that have a span that was not stored before, and from when that bears on their jobs.
CREATE TEMP TABLE IF NOT EXISTS fresh_span (
    host_key    uuid PRIMARY KEY,
    bears_since timestamptz NOT NULL
) ON COMMIT DELETE ROWS;

-- The processes to derive, with what cache.process will hold and what it held.
CREATE TEMP TABLE IF NOT EXISTS changed_process (
    process_key    uuid PRIMARY KEY,
    host_key       uuid NOT NULL,
    has_news       boolean NOT NULL, -- false if only the rules have changed
    topology_key   uuid,
    accessible     integer[],
    used           integer[],
    rocm_release   text,
    visibility_env jsonb,            -- the variables that bear on visibility; NULL if they are not all known
    rank           integer,
    started_at     timestamptz,
    ended_at       timestamptz,
    runtime_env    jsonb,
    hip_seen       integer[],
    opencl_seen    integer[],
    derivation_key uuid,
    group_key      uuid,
    was_job_key    uuid,             -- NULL for a new process
    was_group_key  uuid,
    was_started_at timestamptz,
    was_ended_at   timestamptz
) ON COMMIT DELETE ROWS;

-- The groups of like processes that have gained or lost a member.
CREATE TEMP TABLE IF NOT EXISTS changed_group (
    group_key   uuid NOT NULL,
    lost_member boolean NOT NULL
) ON COMMIT DELETE ROWS;

-- The evidence from which jobs are built: a group of processes, or a record of the scheduler's accounting.
CREATE TEMP TABLE IF NOT EXISTS sighting (
    cluster      text NOT NULL,
    scheduler    text NOT NULL,
    job_id       text NOT NULL,
    attempt      integer NOT NULL,
    process_key  uuid UNIQUE, -- NULL for accounting
    started_at   timestamptz,
    last_seen_at timestamptz,
    is_open      boolean,     -- it was not seen to end
    generation   integer,     -- NULL until it is numbered
    job_key      uuid,
    -- The rest is for accounting only.
    submitted_at timestamptz,
    progress     integer,
    array_id     text,
    job_name     text,
    user_name    text,
    account      text,
    partition    text,
    state        text,
    exit_code    text,
    gpu_count    integer,
    is_counted   boolean,     -- the count is sure even if it is 0
    listed_by    uuid,        -- the watcher's run that lists it now
    listed_until timestamptz, -- when one last did, if none does now and its end is unknown
    -- With its id, these find the record.
    record_attempt      integer,
    record_submitted_at timestamptz
) ON COMMIT DELETE ROWS;

-- For each job id, the time within which its jobs may change.
CREATE TEMP TABLE IF NOT EXISTS id_window (
    cluster          text NOT NULL,
    scheduler        text NOT NULL,
    job_id           text NOT NULL,
    attempt          integer NOT NULL,
    since            timestamptz,
    until            timestamptz,
    first_generation integer NOT NULL DEFAULT 0 -- how many jobs of the id come before the window, and stay as they are
) ON COMMIT DELETE ROWS;
CREATE INDEX IF NOT EXISTS id_window_job_id ON id_window USING hash (job_id);

-- The last sealed job of each id that has one.
CREATE TEMP TABLE IF NOT EXISTS sealed_id (
    cluster      text NOT NULL,
    scheduler    text NOT NULL,
    job_id       text NOT NULL,
    attempt      integer NOT NULL,
    generation   integer NOT NULL,
    last_seen_at timestamptz NOT NULL
) ON COMMIT DELETE ROWS;

-- The ids whose jobs are all built again. They have no row in id_window, unless some are sealed.
CREATE TEMP TABLE IF NOT EXISTS whole_id (job_id text NOT NULL) ON COMMIT DELETE ROWS;

-- The stored jobs that are built again.
CREATE TEMP TABLE IF NOT EXISTS reopened_job (job_key uuid PRIMARY KEY) ON COMMIT DELETE ROWS;

-- The sighted processes of the jobs whose id rests on some process's variables.
CREATE TEMP TABLE IF NOT EXISTS claim (
    process_key uuid PRIMARY KEY,
    job_key     uuid NOT NULL,
    uid         bigint NOT NULL,  -- its own, or the one whose word it rests on
    is_proven   boolean NOT NULL, -- the kernel names its job
    user_name   text,
    started_at  timestamptz
) ON COMMIT DELETE ROWS;

-- The processes whose job_key changes.
CREATE TEMP TABLE IF NOT EXISTS moved_process (
    process_key uuid PRIMARY KEY,
    was_job_key uuid, -- NULL for a new process
    job_key     uuid NOT NULL
) ON COMMIT DELETE ROWS;

-- The groups of processes of the new jobs, as in rules.process_group.
CREATE TEMP TABLE IF NOT EXISTS job_member (
    process_key     uuid PRIMARY KEY,
    job_key         uuid NOT NULL,
    host_key        uuid NOT NULL,
    process_count   integer NOT NULL,
    started_at      timestamptz,
    last_started_at timestamptz,
    step            text,
    rank            integer,
    job_name        text,
    user_name       text,
    account         text,
    partition       text,
    slurm_env       jsonb, -- its variables, unless they are left over from another job
    topology_key    uuid,
    from_trace      boolean NOT NULL,
    opened_kfd      boolean NOT NULL,
    granted         integer[],
    accessible      integer[],
    used            integer[],
    pod_gpus        integer[],
    in_job_cgroup   boolean NOT NULL, -- false if only its variables place it in the job
    is_slurm_node   boolean NOT NULL  -- its pod runs Slurm
) ON COMMIT DELETE ROWS;

-- The reopened jobs and the new ones.
CREATE TEMP TABLE IF NOT EXISTS rebuilt_job (
    job_key      uuid PRIMARY KEY,
    was_payer    text, -- the account and user that its hours went to; NULL for a new job
    -- The rest is NULL for a job that is gone.
    payer        text,
    cluster      text,
    scheduler    text,
    started_at   timestamptz,
    ended_at     timestamptz,
    last_seen_at timestamptz,
    booked_gpus  integer
) ON COMMIT DELETE ROWS;

-- Those of them that a scheduler has a record of.
CREATE TEMP TABLE IF NOT EXISTS booked_job (
    job_key     uuid PRIMARY KEY,
    holds_until timestamptz, -- by a watcher's list; infinity while it is on one
    hosts       text[],
    gpu_indexes text[]
) ON COMMIT DELETE ROWS;

-- The hosts that the scheduler gave them.
CREATE TEMP TABLE IF NOT EXISTS booked_host (
    job_key     uuid,
    host_key    uuid,
    cluster     text NOT NULL,
    node        text NOT NULL,    -- the scheduler's name for it
    gpu_indexes text,
    is_known    boolean NOT NULL, -- a collector or a trace has described it
    PRIMARY KEY (job_key, host_key)
) ON COMMIT DELETE ROWS;

-- What the processes of each new job say of its grant on each host.
CREATE TEMP TABLE IF NOT EXISTS grant_evidence (
    job_key       uuid NOT NULL,
    host_key      uuid NOT NULL,
    topology_key  uuid,
    opened_kfd    boolean NOT NULL,
    used          integer[],
    accessible    integer[],
    is_confined   boolean,        -- none of them could open every GPU
    confined_to   integer[],      -- what those in the job's cgroups could open, where that was not every GPU
    whole_access  integer[],      -- what its batch script could open, which Slurm gives all of the job's GPUs
    kubelet       integer[],
    is_slurm_node boolean NOT NULL,
    pod_gpus      integer[],      -- for Slurm inside a pod
    pod_count     integer NOT NULL,
    has_shards    boolean,
    job_gpus      int4multirange, -- SLURM_JOB_GPUS
    step_gpus     int4multirange  -- SLURM_STEP_GPUS, of all steps
) ON COMMIT DELETE ROWS;

-- What cache.job_host should hold for the new jobs.
CREATE TEMP TABLE IF NOT EXISTS new_share (
    job_key      uuid,
    host_key     uuid,
    topology_key uuid,
    opened_kfd   boolean NOT NULL,
    granted      integer[],
    grant_source text,
    used         integer[] NOT NULL,
    started_at   timestamptz,
    ended_at     timestamptz,
    is_shareable boolean NOT NULL,
    is_seen      boolean NOT NULL DEFAULT true,
    booked_gpus  float8,
    booked_until timestamptz,
    PRIMARY KEY (job_key, host_key)
) ON COMMIT DELETE ROWS;

-- Those of them that differ from what was stored.
CREATE TEMP TABLE IF NOT EXISTS changed_share (
    job_key       uuid,
    host_key      uuid,
    grant_changed boolean NOT NULL,
    PRIMARY KEY (job_key, host_key)
) ON COMMIT DELETE ROWS;

-- The stored shares that are gone, and that no process takes with it.
CREATE TEMP TABLE IF NOT EXISTS dropped_share (
    job_key  uuid NOT NULL,
    host_key uuid NOT NULL
) ON COMMIT DELETE ROWS;

-- For each host, the times at which something changed that bears on the jobs that ran there.
CREATE TEMP TABLE IF NOT EXISTS disturbed_host (
    host_key        uuid NOT NULL,
    during          tstzrange NOT NULL,
    is_only_sampled boolean NOT NULL DEFAULT false
) ON COMMIT DELETE ROWS;

-- The hosts whose samples are searched for stranded memory, and over what time.
CREATE TEMP TABLE IF NOT EXISTS sampled_host (
    host_key uuid PRIMARY KEY,
    since    timestamptz NOT NULL,
    until    timestamptz NOT NULL
) ON COMMIT DELETE ROWS;

-- Their cards' samples, and what is known from before them.
CREATE TEMP TABLE IF NOT EXISTS memory_reading (
    host_key      uuid NOT NULL,
    boot_id       uuid NOT NULL,
    topology_key  uuid,
    pci_address   text NOT NULL,
    sampled_at    timestamptz NOT NULL,
    unowned_bytes bigint NOT NULL,
    is_stranded   boolean,          -- NULL if the sample cannot tell
    can_begin     boolean NOT NULL, -- a stretch begins here, unless one is under way
    before_at     timestamptz,
    left_by       uuid
) ON COMMIT DELETE ROWS;

-- The hosts whose firmware has begun or ceased to differ from their cluster's.
CREATE TEMP TABLE IF NOT EXISTS drifted_host (
    host_key   uuid PRIMARY KEY,
    changed_at timestamptz NOT NULL,
    is_drifted boolean NOT NULL
) ON COMMIT DELETE ROWS;
