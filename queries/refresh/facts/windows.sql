-- Finds the job ids that the changes touch, and for each the time within which its jobs may change.
-- An id such as USER@HOST has thousands of jobs, and all but those in its window stay as they are.
-- Reads:  mark, changed_process, changed_group, sighting, id_window, whole_id, rules.process_group, rules.process,
--         ledger.process, ledger.accounting, cache.process, cache.job, cache.split_job
-- Writes: sighting, id_window, whole_id
INSERT INTO sighting (cluster, scheduler, job_id, attempt, process_key, started_at, last_seen_at, is_open)
SELECT cluster, scheduler, job_id, attempt, process_key, started_at, last_seen_at, is_open
FROM rules.process_group
-- As arrays, the keys are looked up one by one.
WHERE process_key = ANY (ARRAY(
    SELECT process_key FROM changed_process
    UNION
    SELECT process_key FROM cache.process
    WHERE group_key = ANY (ARRAY(SELECT group_key FROM changed_group)) AND stands_for > 0));

INSERT INTO id_window (cluster, scheduler, job_id, attempt, since, until)
SELECT cluster, scheduler, job_id, attempt, min(started_at), max(last_seen_at) + rules.id_reuse_gap(scheduler)
FROM (
    SELECT cluster, scheduler, job_id, attempt, started_at, last_seen_at FROM sighting
    UNION ALL
    -- A process may have left the job that it was in.
    SELECT cluster, scheduler, job_id, attempt, started_at, last_seen_at
    FROM cache.job WHERE job_key = ANY (ARRAY(SELECT was_job_key FROM changed_process))
    UNION ALL
    -- A heartbeat lengthens running processes, which can close the gap before a later job.
    SELECT own.cluster, own.scheduler, own.job_id, own.attempt, own.started_at,
        (SELECT last_seen_at FROM rules.process WHERE process_key = c.process_key)
    FROM ledger.process p JOIN cache.process c USING (process_key) JOIN cache.job own USING (job_key)
    WHERE p.run_id = ANY (ARRAY(SELECT run_id FROM mark WHERE kind = 'heartbeat')) AND p.ended_ns IS NULL
      AND (
        SELECT true FROM cache.job later
        WHERE (later.job_id, later.cluster) = (own.job_id, own.cluster) AND later.generation > own.generation
          AND coalesce(later.submitted_at, later.started_at) > own.started_at
        LIMIT 1)
) touched
GROUP BY cluster, scheduler, job_id, attempt;

-- Accounting decides the attempts of all of an id's jobs together, and a trace may belong to any of them.
INSERT INTO whole_id (job_id)
SELECT job_id FROM mark WHERE kind = 'accounting'
UNION
SELECT job_id FROM id_window w
WHERE (SELECT true FROM ledger.accounting WHERE job_id = w.job_id LIMIT 1)
   OR (SELECT true FROM ledger.process WHERE job_id = w.job_id AND (scheduler = 'import' OR read_at IS NULL) LIMIT 1)
UNION
-- Whose an id is depends on all who claim it, so a job that was split off is built again with the one that it left.
SELECT unnest(ARRAY[w.job_id, claimed_id])
FROM id_window w, LATERAL (
    SELECT claimed_id FROM cache.split_job WHERE claimed_id = w.job_id OR job_id = w.job_id
    OFFSET 0 -- so that each id is looked up in the indexes
) split;

DELETE FROM id_window WHERE job_id IN (SELECT job_id FROM whole_id);

-- The last job before a window may reach into it, and the window then starts with that job.
UPDATE id_window w
SET (since, first_generation) = (
    SELECT coalesce(min(started_at) FILTER (WHERE reaches), w.since),
        coalesce(min(CASE WHEN reaches THEN generation ELSE generation + 1 END), 0)
    FROM (
        SELECT started_at, generation, is_open OR last_seen_at + rules.id_reuse_gap(scheduler) >= w.since AS reaches
        FROM cache.job j
        WHERE (j.job_id, j.cluster, j.scheduler, j.attempt) = (w.job_id, w.cluster, w.scheduler, w.attempt)
          AND coalesce(submitted_at, started_at) < w.since
        ORDER BY coalesce(submitted_at, started_at) DESC LIMIT 1
    ) last_before);
