-- Stores each job's share of each host, where it differs from what was stored.
-- Needs:  rebuilt_job
-- Reads:  new_share, changed_share, rebuilt_job, cache.job_host
-- Writes: changed_share, dropped_share, cache.job_host
INSERT INTO changed_share (job_key, host_key, grant_changed)
SELECT job_key, host_key, (old.granted, old.is_shareable) IS DISTINCT FROM (new.granted, new.is_shareable)
FROM new_share new
LEFT JOIN (
    -- As an array, the keys are looked up one by one.
    SELECT * FROM cache.job_host WHERE job_key = ANY (ARRAY(SELECT job_key FROM rebuilt_job))
) old USING (job_key, host_key)
WHERE (old.topology_key, old.opened_kfd, old.granted, old.grant_source, old.used, old.started_at, old.ended_at,
        old.is_shareable, old.is_seen, old.booked_gpus, old.booked_until)
    IS DISTINCT FROM
    (new.topology_key, new.opened_kfd, new.granted, new.grant_source, new.used, new.started_at, new.ended_at,
        new.is_shareable, new.is_seen, new.booked_gpus, new.booked_until);

WITH dropped AS (
    DELETE FROM cache.job_host old
    -- As an array, the keys are looked up one by one.
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM rebuilt_job))
      AND NOT EXISTS (SELECT FROM new_share WHERE (job_key, host_key) = (old.job_key, old.host_key))
    RETURNING job_key, host_key, is_seen, topology_key
)
INSERT INTO dropped_share (job_key, host_key)
SELECT job_key, host_key FROM dropped WHERE NOT is_seen AND topology_key IS NOT NULL;

INSERT INTO cache.job_host (
    job_key, host_key, topology_key, opened_kfd, granted, grant_source, used, started_at, ended_at, is_shareable,
    is_seen, booked_gpus, booked_until)
SELECT job_key, host_key, topology_key, opened_kfd, granted, grant_source, used, started_at, ended_at, is_shareable,
    is_seen, booked_gpus, booked_until
FROM new_share JOIN changed_share USING (job_key, host_key)
ON CONFLICT (job_key, host_key) DO UPDATE
SET topology_key = excluded.topology_key, opened_kfd = excluded.opened_kfd, granted = excluded.granted,
    grant_source = excluded.grant_source, used = excluded.used,
    started_at = excluded.started_at, ended_at = excluded.ended_at, is_shareable = excluded.is_shareable,
    is_seen = excluded.is_seen, booked_gpus = excluded.booked_gpus, booked_until = excluded.booked_until;
