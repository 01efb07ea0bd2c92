-- Takes apart the stored jobs that may change, into the processes and accounting records that they were built from.
-- Needs:  id_window, whole_id
-- Reads:  id_window, whole_id, reopened_job, rules.process_group, cache.job, cache.split_job, cache.watch,
--         ledger.watch
-- Writes: reopened_job, sighting
INSERT INTO reopened_job (job_key)
SELECT job_key
FROM id_window w, LATERAL (
    SELECT job_key FROM cache.job j
    WHERE (j.job_id, j.cluster, j.scheduler, j.attempt) = (w.job_id, w.cluster, w.scheduler, w.attempt)
      AND coalesce(submitted_at, started_at) BETWEEN w.since AND w.until
    OFFSET 0 -- so that the window bounds the index scan
) within
UNION ALL
SELECT job_key
FROM whole_id w, LATERAL (
    SELECT job_key FROM cache.job WHERE job_id = w.job_id
    OFFSET 0 -- so that no job is read unless there is such an id
) all_jobs;

INSERT INTO reopened_job (job_key)
SELECT job_key FROM cache.split_job
-- As an array, the ids are looked up one by one.
WHERE claimed_id = ANY (ARRAY(SELECT job_id FROM whole_id))
ON CONFLICT DO NOTHING;

-- A process that has just been reported under another id is left out. Its own mark will place it.
INSERT INTO sighting (cluster, scheduler, job_id, attempt, process_key, started_at, last_seen_at, is_open)
SELECT cluster, scheduler, job_id, attempt, process_key, started_at, last_seen_at, is_open
FROM reopened_job reopened, LATERAL (
    SELECT p.cluster, p.scheduler, p.job_id, p.attempt, process_key, p.started_at, p.last_seen_at, p.is_open
    FROM cache.job j JOIN rules.process_group p USING (job_key)
    WHERE job_key = reopened.job_key
      AND p.job_id = coalesce((SELECT claimed_id FROM cache.split_job WHERE job_key = reopened.job_key), j.job_id)
      AND ((p.scheduler, p.attempt) = (j.scheduler, j.attempt) OR p.scheduler = 'import')
    OFFSET 0 -- so that each job's groups are looked up in the index
) member
ON CONFLICT (process_key) DO NOTHING;

-- A watcher sends only changes, so its record of an open job holds for as long as its run is believed.
INSERT INTO sighting (
    cluster, scheduler, job_id, attempt, started_at, last_seen_at, is_open, submitted_at, progress,
    array_id, job_name, user_name, account, partition, state, exit_code, gpu_count, is_counted,
    listed_by, listed_until, record_attempt, record_submitted_at)
SELECT a.cluster, a.scheduler, a.job_id, run.attempt, a.started_at,
    coalesce(a.ended_at, CASE WHEN a.started_at IS NOT NULL THEN greatest(a.started_at, listed.until) END),
    run.is_open, run.submitted_at, a.progress, a.array_id, a.job_name, a.user_name, a.account, a.partition, a.state,
    a.exit_code, a.gpu_count, (a.placement).gpu_indexes IS NOT NULL,
    CASE WHEN a.is_watched AND run.is_open AND listed.until IS NULL THEN a.run_id END, listed.until,
    a.attempt, a.submitted_at
FROM whole_id, rules.accounting(whole_id.job_id) run, LATERAL (SELECT (run.record).*) a, LATERAL (
    SELECT CASE WHEN a.is_watched AND run.is_open THEN coalesce(a.last_listed_at, (
        SELECT coalesce(polled_at, a.read_at) FROM cache.watch JOIN ledger.watch w USING (run_id, cluster)
        WHERE (run_id, cluster) = (a.run_id, a.cluster) AND NOT is_live))
    END AS until
    OFFSET 0 -- so that it is looked up once
) listed;
