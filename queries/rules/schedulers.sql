-- How the words of a scheduler's own record are read.

-- A watcher's list is believed for this long after its last answered poll.
CREATE OR REPLACE FUNCTION rules.is_stale_poll(polled_at timestamptz) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT polled_at < now() - interval '10 minutes'
$$;

-- Makes one record of two of the same run. The one that has come further wins, and then a watcher's, and the later.
-- Slurm names a job's GPUs only while it runs, so a watcher that has started again since may not know them.
CREATE OR REPLACE FUNCTION rules.merge_accounting(stored ledger.accounting, new ledger.accounting)
RETURNS ledger.accounting
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    kept ledger.accounting := stored;
    other ledger.accounting := new;
BEGIN
    IF (new.progress, new.is_watched, new.read_at) > (stored.progress, stored.is_watched, stored.read_at) THEN
        kept := new;
        other := stored;
    END IF;

    IF (kept.placement).gpu_indexes IS NULL AND (other.placement).gpu_indexes IS NOT NULL
        AND (kept.placement).hosts = (other.placement).hosts
    THEN
        kept.placement := other.placement;
        kept.gpu_count := other.gpu_count;
        kept.gpu_type := other.gpu_type;
    END IF;
    RETURN kept;
END $$;

-- A scheduler may know a host by its short name and its collector by the full one, or the reverse.
-- The first condition is that of two indexes.
CREATE OR REPLACE FUNCTION rules.is_same_host(this text, that text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT lower(split_part(this, '.', 1)) = lower(split_part(that, '.', 1))
        AND (lower(this) = lower(that) OR strpos(this, '.') = 0 OR strpos(that, '.') = 0)
$$;

-- The key that the ingester gives a host. It can never change, since stored rows depend on it.
CREATE OR REPLACE FUNCTION rules.host_key(cluster text, host text) RETURNS uuid
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT left(encode(sha256(
        convert_to(cluster, 'UTF8') || '\x00'::bytea || convert_to(host, 'UTF8') || '\x00'::bytea), 'hex'), 32)::uuid
$$;

-- Whether a scheduler gives a node new work. A node that is only powered down to save energy is up.
CREATE OR REPLACE FUNCTION rules.offer_state(flags text[]) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN 'REMOVED' = ANY (flags) THEN 'removed'
        WHEN flags && '{DOWN,NOT_RESPONDING,NOT_READY,FAIL,INVALID_REG,FUTURE,UNKNOWN,REBOOT_ISSUED}' THEN 'down'
        WHEN flags && '{DRAIN,CORDONED,REBOOT_REQUESTED}' THEN 'drained'
        WHEN flags && '{RESERVED,MAINTENANCE}' THEN 'reserved'
        ELSE 'up'
    END
$$;

-- Whether a job waits for something other than room to run.
CREATE OR REPLACE FUNCTION rules.is_held_back(reason text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(split_part(reason, ':', 1) IN (
        'BeginTime', 'Dependency', 'DependencyNeverSatisfied', 'JobArrayTaskLimit', 'JobHeldAdmin', 'JobHeldUser',
        'SchedulingGated'), false)
$$;

-- The model for hours on a host that no collector has described, from a type such as amd_instinct_mi300x.
CREATE OR REPLACE FUNCTION rules.model_of_type(gpu_type text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(substring(upper(gpu_type) FROM 'MI[0-9]{2,3}[AX]?'), left(gpu_type, 64), 'unknown')
$$;

-- What people call a job: a pod by its namespace and name, and any other by its id.
CREATE OR REPLACE FUNCTION rules.job_label(scheduler text, job_id text, job_name text, account text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(CASE WHEN scheduler = 'kubernetes' THEN account || '/' || job_name END, job_id)
$$;
