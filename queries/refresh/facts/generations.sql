-- Tells apart the jobs of one id. Sightings are sorted by time, and a long gap starts the next generation,
-- so the order of arrival makes no difference.
-- Needs:  sighting, id_window
-- Reads:  sighting, id_window, cache.job, rules.process_group
-- Writes: sighting, reopened_job
WITH timed AS (
    SELECT ctid AS place, cluster, scheduler, job_id, attempt, process_key,
        coalesce(submitted_at, started_at) AS first_at, coalesce(last_seen_at, submitted_at) AS last_at
    FROM sighting
), compared AS (
    SELECT *, first_at - max(last_at) OVER earlier > rules.id_reuse_gap(scheduler) AS follows_gap
    FROM timed
    WINDOW earlier AS (
        PARTITION BY cluster, scheduler, job_id, attempt ORDER BY first_at, process_key
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), numbered AS (
    SELECT place, coalesce(first_generation, 0) + count(*) FILTER (WHERE follows_gap) OVER so_far AS generation
    FROM compared LEFT JOIN id_window USING (cluster, scheduler, job_id, attempt)
    WINDOW so_far AS (PARTITION BY cluster, scheduler, job_id, attempt ORDER BY first_at)
)
UPDATE sighting
SET generation = numbered.generation,
    job_key = rules.job_key(cluster, scheduler, job_id, attempt, numbered.generation::integer)
FROM numbered
WHERE sighting.ctid = numbered.place;

-- Where a window now holds more jobs or fewer, the id's later jobs take the next numbers.
WITH counted AS (
    SELECT cluster, scheduler, job_id, attempt, until,
        coalesce(max(generation) + 1, first_generation) AS next_generation
    FROM id_window LEFT JOIN sighting USING (cluster, scheduler, job_id, attempt)
    GROUP BY cluster, scheduler, job_id, attempt, until, first_generation
), shifted AS MATERIALIZED ( -- so that later jobs are read only for these few
    SELECT cluster, scheduler, job_id, attempt, until, next_generation - generation AS shift
    FROM counted w, LATERAL (
        SELECT generation FROM cache.job j
        WHERE (j.job_id, j.cluster, j.scheduler, j.attempt) = (w.job_id, w.cluster, w.scheduler, w.attempt)
          AND coalesce(submitted_at, started_at) > w.until
        ORDER BY coalesce(submitted_at, started_at) LIMIT 1
    ) first_after
    WHERE generation <> next_generation
), later AS (
    SELECT job_key, cluster, scheduler, job_id, attempt, generation + shift AS generation
    FROM shifted JOIN cache.job USING (cluster, scheduler, job_id, attempt)
    WHERE coalesce(submitted_at, started_at) > until
), reopened AS (
    INSERT INTO reopened_job (job_key) SELECT job_key FROM later
)
INSERT INTO sighting (
    cluster, scheduler, job_id, attempt, generation, job_key, process_key, started_at, last_seen_at, is_open)
SELECT cluster, scheduler, job_id, attempt, generation, rules.job_key(cluster, scheduler, job_id, attempt, generation),
    process_key, started_at, last_seen_at, is_open
FROM later, LATERAL (
    SELECT process_key, started_at, last_seen_at, is_open FROM rules.process_group WHERE job_key = later.job_key
    OFFSET 0 -- so that each job's groups are looked up in the index
) p
ON CONFLICT (process_key) DO NOTHING;
