-- The messages of an import that have landed, from all its hosts.
CREATE OR REPLACE FUNCTION rules.landed(import_id uuid) RETURNS int8multirange
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce(range_agg(landed), '{}') FROM ledger.delivery WHERE run_id = import_id AND lane = 'import'
$$;

-- When did a traced process end, if its trace counts from the host's boot? The user's word decides.
-- Otherwise a recorded boot must have lasted that long, and have got there before the file was written.
-- Of several such boots, only the one in which the file was written within the hour will do.
CREATE OR REPLACE FUNCTION rules.traced_until(p ledger.process) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce(rules.wall_time(p.uptime_ns, 0, i.booted_at), (
        WITH boot AS (
            SELECT DISTINCT ON (boot_id) uptime_ns, read_at,
                rules.wall_time(p.uptime_ns, uptime_ns, read_at) AS ended_at,
                read_at = max(read_at) OVER () AS is_latest
            FROM ledger.run WHERE host_key = p.host_key ORDER BY boot_id, uptime_ns DESC
        )
        SELECT max(ended_at) FROM boot
        WHERE (is_latest OR ended_at <= read_at + interval '3 minutes')
          AND ended_at <= i.written_at + interval '1 minute'
        HAVING count(*) = 1 OR max(ended_at) > i.written_at - interval '1 hour'))
    FROM ledger.import i WHERE import_id = p.run_id AND boot_clock
$$;

-- Which attempt does each accounting record of an id describe? sacct counts requeues only from 24.05 on. Otherwise
-- squeue's record of the same run tells, or a process that a collector saw during it, or else the runs before it.
CREATE OR REPLACE FUNCTION rules.accounting(id text)
RETURNS TABLE (record ledger.accounting, attempt integer, submitted_at timestamptz, is_open boolean)
LANGUAGE sql STABLE PARALLEL SAFE ROWS 1 AS $$
    WITH booked AS (
        SELECT a AS record, cluster, scheduler, progress, state, submit_unknown, submitted_at,
            CASE WHEN submit_unknown THEN started_at ELSE submitted_at END AS first_at,
            coalesce(ended_at, started_at, submitted_at) AS last_at,
            coalesce(nullif(a.attempt, -1), (
                SELECT nullif(max(same.attempt), -1) FROM ledger.accounting same
                WHERE (same.job_id, same.cluster, same.submitted_at) = (id, a.cluster, a.submitted_at)
            ), (
                SELECT max(p.attempt)
                FROM ledger.process p JOIN cache.process c USING (process_key) JOIN ledger.host h USING (host_key)
                WHERE (p.job_id, p.scheduler, h.cluster) = (id, a.scheduler, a.cluster)
                  AND c.started_at BETWEEN a.started_at - interval '10 seconds' AND coalesce(a.ended_at, a.read_at)
            ), (
                SELECT max(j.attempt) FROM cache.job j -- whose processes may be gone
                WHERE (j.job_id, j.scheduler, j.cluster) = (id, a.scheduler, a.cluster) AND j.is_sealed
                  AND j.started_at BETWEEN a.started_at - interval '10 seconds' AND coalesce(a.ended_at, a.read_at)
            )) AS known,
            -- A record with no submit time may only describe again a run that has one.
            progress > 0 AND NOT (submit_unknown AND (started_at IS NULL OR EXISTS (
                SELECT FROM ledger.accounting run
                WHERE (run.job_id, run.cluster) = (id, a.cluster) AND NOT run.submit_unknown
                  AND a.started_at BETWEEN run.submitted_at AND coalesce(run.ended_at, 'infinity')))) AS is_run
        FROM ledger.accounting a WHERE job_id = id
    ), compared AS (
        SELECT *,
            first_at - max(last_at) FILTER (WHERE first_at IS NOT NULL) OVER earlier > rules.id_reuse_gap(scheduler)
                AS is_reuse,
            is_run AND first_at > lag(first_at) OVER runs AND lag(state) OVER runs IS DISTINCT FROM 'RESIZING'
                AS is_requeue
        FROM booked
        WINDOW runs AS (PARTITION BY cluster, scheduler, is_run ORDER BY first_at, progress),
            earlier AS (
                PARTITION BY cluster, scheduler ORDER BY first_at, progress
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    ), counted AS (
        SELECT *, count(*) FILTER (WHERE is_reuse) OVER so_far AS use,
            count(*) FILTER (WHERE is_requeue) OVER so_far AS position
        FROM compared WINDOW so_far AS (PARTITION BY cluster, scheduler ORDER BY first_at)
    )
    SELECT record,
        coalesce(known, position + coalesce(max(known - position) OVER same_job, -min(position) OVER same_job))
            ::integer,
        CASE WHEN NOT submit_unknown THEN submitted_at END,
        progress < 3 OR state IS NOT DISTINCT FROM 'RESIZING'
    FROM counted WINDOW same_job AS (PARTITION BY cluster, scheduler, use ORDER BY first_at)
$$;
