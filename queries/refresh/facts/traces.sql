-- A trace that was imported with only an id joins the one job of that id, or the one that ran at its time.
-- It leaves that job's times alone.
-- Needs:  sighting
-- Reads:  sighting
-- Writes: sighting
WITH known AS (
    SELECT job_key, cluster, scheduler, job_id, attempt, generation, min(started_at) AS started_at,
        max(CASE WHEN is_open THEN 'infinity' ELSE last_seen_at END) AS ended_at
    FROM sighting
    WHERE scheduler <> 'import' AND job_id IN (SELECT job_id FROM sighting WHERE scheduler = 'import')
    GROUP BY job_key, cluster, scheduler, job_id, attempt, generation
), candidate AS (
    SELECT trace.process_key, known.*, was_running,
        count(*) OVER same_trace AS of_the_id,
        count(*) FILTER (WHERE was_running) OVER same_trace AS running_then
    FROM sighting trace JOIN known USING (job_id), LATERAL (
        SELECT trace.cluster = known.cluster AND trace.started_at BETWEEN known.started_at AND known.ended_at
    ) overlap (was_running)
    WHERE trace.scheduler = 'import'
    WINDOW same_trace AS (PARTITION BY trace.process_key)
)
UPDATE sighting
SET job_key = c.job_key, cluster = c.cluster, scheduler = c.scheduler, attempt = c.attempt, generation = c.generation,
    started_at = NULL, last_seen_at = NULL
FROM candidate c
WHERE c.process_key = sighting.process_key AND (of_the_id = 1 OR was_running AND running_then = 1);
