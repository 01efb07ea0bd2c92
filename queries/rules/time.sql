-- The wall time of a moment on the boot-time clock, given one reading of both clocks.
CREATE OR REPLACE FUNCTION rules.wall_time(moment_ns bigint, uptime_ns bigint, read_at timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT read_at + (moment_ns - uptime_ns) / 1000 * interval '1 microsecond'
$$;

-- A host is silent when six heartbeats in a row are missing.
CREATE OR REPLACE FUNCTION rules.is_silent(heard_at timestamptz) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT heard_at < now() - interval '3 minutes'
$$;

-- A host's clock may be this far from the broker's. The ingester replaces a time that is further ahead.
CREATE OR REPLACE FUNCTION rules.clock_slack() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT interval '1 minute'
$$;

-- Whether the pipeline stood still for so long between two moments that it could make a host look silent.
CREATE OR REPLACE FUNCTION rules.is_outage(since timestamptz, until timestamptz) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT until - since > interval '90 seconds'
$$;

-- The closed range between two times. It has no end if that is unknown or comes first, and there is none with no start.
CREATE OR REPLACE FUNCTION rules.time_from(since timestamptz, until timestamptz) RETURNS tstzrange
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN since IS NOT NULL THEN tstzrange(since, CASE WHEN until >= since THEN until END, '[]') END
$$;

-- A gap of this length between two uses of a job id starts a new job.
CREATE OR REPLACE FUNCTION rules.id_reuse_gap(scheduler text) RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE scheduler
        WHEN 'user' THEN interval '1 hour'
        WHEN 'import' THEN interval '1000 years'
        ELSE interval '168 hours'
    END
$$;

-- The time that is noted for a change in a job's findings.
CREATE OR REPLACE FUNCTION rules.noticed_at(job_state text, last_seen_at timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN job_state IN ('running', 'pending') THEN now() ELSE least(last_seen_at, now()) END
$$;
