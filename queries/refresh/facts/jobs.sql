-- Replaces the reopened jobs by those that the sightings now make.
-- Needs:  sighting, reopened_job
-- Reads:  reopened_job, sighting, job_member, rebuilt_job, cache.job
-- Writes: cache.job, rebuilt_job, cache.job_finding
WITH old AS (
    -- As an array, the keys are looked up one by one.
    DELETE FROM cache.job WHERE job_key = ANY (ARRAY(SELECT job_key FROM reopened_job))
    RETURNING job_key, account, user_name
)
INSERT INTO rebuilt_job (job_key, was_payer) SELECT job_key, ROW(account, user_name)::text FROM old;

INSERT INTO cache.job (
    job_key, cluster, scheduler, job_id, attempt, generation, array_id, job_name, user_name, account, partition,
    submitted_at, started_at, last_seen_at, is_open, scheduler_state, exit_code, booked_gpus, process_count, rank_count)
WITH evidence AS (
    SELECT s.job_key, cluster, scheduler, job_id, attempt, generation, submitted_at, s.started_at, last_seen_at,
        is_open, state, exit_code, gpu_count, is_counted, process_count, rank,
        listed_until IS NOT NULL AS is_unlisted, s.user_name IS NOT NULL AS is_booked_user,
        process_key IS NULL AND NOT is_open AS is_booked_as_over,
        coalesce(s.array_id, (slurm_env ->> 'SLURM_ARRAY_JOB_ID') || '_' || (slurm_env ->> 'SLURM_ARRAY_TASK_ID'))
            AS array_id,
        coalesce(s.job_name, m.job_name) AS job_name,
        coalesce(s.user_name, m.user_name) AS user_name,
        coalesce(s.account, m.account) AS account,
        coalesce(s.partition, m.partition) AS partition,
        -- The scheduler's own books come first, then the oldest process that knows.
        row_number() OVER (
            PARTITION BY s.job_key
            ORDER BY progress DESC NULLS LAST, is_counted DESC, submitted_at DESC NULLS LAST,
                s.started_at, process_key) AS precedence
    FROM sighting s LEFT JOIN job_member m USING (process_key)
)
SELECT job_key, cluster, scheduler, job_id, attempt, generation,
    left((array_agg(array_id ORDER BY precedence) FILTER (WHERE array_id IS NOT NULL))[1], 64),
    (array_agg(job_name ORDER BY precedence) FILTER (WHERE job_name IS NOT NULL))[1],
    coalesce((array_agg(user_name ORDER BY precedence) FILTER (WHERE is_booked_user OR user_name <> 'root'))[1],
        min(user_name)),
    (array_agg(account ORDER BY precedence) FILTER (WHERE account IS NOT NULL))[1],
    (array_agg(partition ORDER BY precedence) FILTER (WHERE partition IS NOT NULL))[1],
    min(submitted_at), min(started_at), max(last_seen_at),
    -- Once no watcher lists a job, its processes tell whether it has ended, if it has any.
    (bool_or(is_open AND NOT is_unlisted) OR bool_and(is_unlisted)) AND NOT bool_or(is_booked_as_over),
    min(state) FILTER (WHERE precedence = 1),
    min(exit_code) FILTER (WHERE precedence = 1),
    -- A site that does not track GPUs counts none for every job.
    coalesce((array_agg(gpu_count ORDER BY precedence) FILTER (WHERE gpu_count > 0 OR is_counted))[1],
        CASE WHEN sum(process_count) IS NULL THEN min(gpu_count) END),
    coalesce(sum(process_count), 0),
    count(DISTINCT rank)
FROM evidence
GROUP BY job_key, cluster, scheduler, job_id, attempt, generation;

INSERT INTO rebuilt_job (job_key, payer, cluster, scheduler, started_at, ended_at, last_seen_at, booked_gpus)
SELECT job_key, ROW(account, user_name)::text, cluster, scheduler, started_at,
    CASE WHEN NOT is_open THEN last_seen_at END, last_seen_at, booked_gpus
FROM cache.job
WHERE job_key = ANY (ARRAY(SELECT DISTINCT job_key FROM sighting))
ON CONFLICT (job_key) DO UPDATE
SET payer = excluded.payer, cluster = excluded.cluster, scheduler = excluded.scheduler,
    started_at = excluded.started_at, ended_at = excluded.ended_at, last_seen_at = excluded.last_seen_at,
    booked_gpus = excluded.booked_gpus;

-- A job that is gone takes its findings along. As an array, the keys are looked up one by one.
DELETE FROM cache.job_finding WHERE job_key = ANY (ARRAY(SELECT job_key FROM rebuilt_job WHERE cluster IS NULL));
