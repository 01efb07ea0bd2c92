-- Gathers processes and accounting records into jobs. All sightings of an id are sorted
-- by time, and a long rest starts another job, so the order of arrival makes no difference.
CREATE TEMP TABLE regrouped ON COMMIT DROP AS
SELECT job_id FROM changed
UNION
SELECT was.job_id FROM changed JOIN cache.process USING (process_key) JOIN cache.job was USING (job_key)
UNION
SELECT job_id FROM mark WHERE kind = 'accounting'
UNION
-- A heartbeat lengthens running processes, which can close the rest before a later sighting.
SELECT p.job_id
FROM mark JOIN ledger.process p USING (run_id) JOIN cache.process c ON c.process_key = p.process_key JOIN cache.job own USING (job_key)
WHERE mark.kind = 'heartbeat' AND p.ended_ns IS NULL
  AND EXISTS (SELECT FROM cache.job WHERE job_id = own.job_id AND cluster = own.cluster AND generation > own.generation);
ANALYZE regrouped;

CREATE TEMP TABLE sighting ON COMMIT DROP AS
WITH sighting AS (
    SELECT cluster, scheduler, job_id, attempt, process_key, rank, state <> 'ended' AS is_open,
        job_name, user_name, account, partition,
        CASE WHEN coalesce(env ->> 'SLURM_JOB_ID' = job_id, scheduler = 'slurm')
            THEN (env ->> 'SLURM_ARRAY_JOB_ID') || '_' || (env ->> 'SLURM_ARRAY_TASK_ID') END AS array_id,
        NULL::timestamptz AS submitted_at, started_at, last_seen_at, NULL AS state, NULL AS exit_code, NULL::integer AS gpu_count,
        NULL::integer AS progress
    FROM regrouped JOIN rules.process USING (job_id)
    UNION ALL
    SELECT cluster, scheduler, a.job_id, run.attempt, NULL, NULL, run.is_open,
        job_name, user_name, account, partition, array_id,
        run.submitted_at, started_at, coalesce(ended_at, started_at), state, exit_code, gpu_count, progress
    FROM (SELECT job_id FROM regrouped WHERE job_id IN (SELECT job_id FROM ledger.accounting) OFFSET 0) booked,
        rules.accounting(booked.job_id) run, LATERAL (SELECT (run.record).*) a
), rested AS (
    SELECT *, coalesce(submitted_at, started_at) AS first_at,
        coalesce(submitted_at, started_at) - max(coalesce(last_seen_at, submitted_at)) OVER earlier > rules.id_reuse_gap(scheduler) AS starts_anew
    FROM sighting
    WINDOW earlier AS (PARTITION BY cluster, scheduler, job_id, attempt ORDER BY coalesce(submitted_at, started_at), process_key
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), numbered AS (
    SELECT *, count(*) FILTER (WHERE starts_anew) OVER (PARTITION BY cluster, scheduler, job_id, attempt ORDER BY first_at) AS generation
    FROM rested
)
SELECT md5(ROW(cluster, scheduler, job_id, attempt, generation)::text)::uuid AS job_key, * FROM numbered;
ANALYZE sighting;

-- A trace that was imported with only an id joins the one job of that id, or the one that ran at
-- its time. It leaves that job's times alone.
WITH job AS (
    SELECT job_key, cluster, scheduler, job_id, attempt, generation,
        min(started_at) AS started_at, max(CASE WHEN is_open THEN 'infinity' ELSE last_seen_at END) AS ended_at
    FROM sighting WHERE scheduler <> 'import' AND job_id IN (SELECT job_id FROM sighting WHERE scheduler = 'import')
    GROUP BY job_key, cluster, scheduler, job_id, attempt, generation
), candidate AS (
    SELECT trace.process_key, job.*, then_running, count(*) OVER same AS jobs, count(*) FILTER (WHERE then_running) OVER same AS running_jobs
    FROM sighting trace JOIN job USING (job_id),
        LATERAL (SELECT trace.cluster = job.cluster AND trace.started_at BETWEEN job.started_at AND job.ended_at AS then_running) overlap
    WHERE trace.scheduler = 'import'
    WINDOW same AS (PARTITION BY trace.process_key)
)
UPDATE sighting s SET (job_key, cluster, scheduler, attempt, generation, started_at, last_seen_at) =
    (c.job_key, c.cluster, c.scheduler, c.attempt, c.generation, NULL, NULL)
FROM candidate c WHERE c.process_key = s.process_key AND (jobs = 1 OR then_running AND running_jobs = 1);

UPDATE cache.process c SET job_key = s.job_key
FROM sighting s WHERE s.process_key = c.process_key AND c.job_key IS DISTINCT FROM s.job_key;

CREATE TEMP TABLE rebuilt ON COMMIT DROP AS
WITH old AS (DELETE FROM cache.job WHERE job_id IN (SELECT job_id FROM regrouped) RETURNING job_key)
SELECT job_key FROM old UNION SELECT job_key FROM sighting;
ANALYZE rebuilt;

-- The scheduler's own books come first, then the oldest process that knows.
INSERT INTO cache.job
SELECT job_key, cluster, scheduler, job_id, attempt, generation,
    left((array_agg(array_id) FILTER (WHERE array_id IS NOT NULL))[1], 64),
    (array_agg(job_name) FILTER (WHERE job_name IS NOT NULL))[1],
    coalesce((array_agg(user_name) FILTER (WHERE user_name <> 'root'))[1], min(user_name)),
    (array_agg(account) FILTER (WHERE account IS NOT NULL))[1],
    (array_agg(partition) FILTER (WHERE partition IS NOT NULL))[1],
    min(submitted_at), min(started_at), max(last_seen_at),
    bool_or(is_open) AND NOT bool_or(process_key IS NULL AND NOT is_open),
    (array_agg(state))[1], (array_agg(exit_code))[1], (array_agg(gpu_count))[1],
    count(process_key), count(DISTINCT rank)
FROM (SELECT * FROM sighting ORDER BY job_key, progress DESC NULLS LAST, submitted_at DESC NULLS LAST, started_at, process_key) sorted
GROUP BY job_key, cluster, scheduler, job_id, attempt, generation;
