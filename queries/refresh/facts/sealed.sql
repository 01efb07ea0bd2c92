-- Leaves an id's jobs as they are, up to the last that is sealed. What would have changed them is passed over.
-- Needs:  sighting, reopened_job
-- Reads:  sighting, reopened_job, sealed_id, whole_id, cache.job
-- Writes: sealed_id, sighting, reopened_job, id_window
INSERT INTO sealed_id (cluster, scheduler, job_id, attempt, generation, last_seen_at)
SELECT cluster, scheduler, job_id, attempt, generation, last_seen_at
FROM (
    SELECT cluster, scheduler, job_id, attempt FROM sighting
    UNION
    -- As an array, the keys are looked up one by one.
    SELECT cluster, scheduler, job_id, attempt FROM cache.job
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM reopened_job))
) id, LATERAL (
    SELECT generation, last_seen_at FROM cache.job j
    WHERE (j.job_id, j.cluster, j.scheduler, j.attempt) = (id.job_id, id.cluster, id.scheduler, id.attempt)
      AND is_sealed
    ORDER BY generation DESC LIMIT 1
) latest;

DELETE FROM sighting s USING sealed_id sealed
WHERE (s.cluster, s.scheduler, s.job_id, s.attempt) = (sealed.cluster, sealed.scheduler, sealed.job_id, sealed.attempt)
  AND (coalesce(submitted_at, started_at) > sealed.last_seen_at + rules.id_reuse_gap(s.scheduler)) IS NOT TRUE;

DELETE FROM reopened_job
WHERE EXISTS (TABLE sealed_id) AND (
    SELECT j.generation <= sealed.generation
    FROM cache.job j JOIN sealed_id sealed USING (cluster, scheduler, job_id, attempt)
    WHERE job_key = reopened_job.job_key);

-- The id's later jobs are numbered on from there.
WITH moved AS (
    UPDATE id_window w
    SET first_generation = greatest(first_generation, sealed.generation + 1), until = greatest(until, last_seen_at)
    FROM sealed_id sealed
    WHERE (w.cluster, w.scheduler, w.job_id, w.attempt)
        = (sealed.cluster, sealed.scheduler, sealed.job_id, sealed.attempt)
)
INSERT INTO id_window (cluster, scheduler, job_id, attempt, since, until, first_generation)
SELECT cluster, scheduler, job_id, attempt, last_seen_at, 'infinity', generation + 1
FROM sealed_id JOIN whole_id USING (job_id);
