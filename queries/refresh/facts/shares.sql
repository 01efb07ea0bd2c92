-- Stores each job's share of each host, where it differs from what was stored.
-- Reads:  new_share, changed_share, rebuilt_job, cache.job_host
-- Writes: changed_share, cache.job_host
INSERT INTO changed_share (job_key, host_key, grant_changed)
SELECT job_key, host_key, (old.granted, old.is_shareable) IS DISTINCT FROM (new.granted, new.is_shareable)
FROM new_share new
LEFT JOIN (
    -- As an array, the keys are looked up one by one.
    SELECT * FROM cache.job_host WHERE job_key = ANY (ARRAY(SELECT job_key FROM rebuilt_job))
) old USING (job_key, host_key)
WHERE (old.topology_key, old.opened_kfd, old.granted, old.grant_source, old.used, old.started_at, old.ended_at,
        old.is_shareable)
    IS DISTINCT FROM
    (new.topology_key, new.opened_kfd, new.granted, new.grant_source, new.used, new.started_at, new.ended_at,
        new.is_shareable);

DELETE FROM cache.job_host old
-- As an array, the keys are looked up one by one.
WHERE job_key = ANY (ARRAY(SELECT job_key FROM rebuilt_job))
  AND NOT EXISTS (SELECT FROM new_share WHERE (job_key, host_key) = (old.job_key, old.host_key));

INSERT INTO cache.job_host (
    job_key, host_key, topology_key, opened_kfd, granted, grant_source, used, started_at, ended_at, is_shareable)
SELECT job_key, host_key, topology_key, opened_kfd, granted, grant_source, used, started_at, ended_at, is_shareable
FROM new_share JOIN changed_share USING (job_key, host_key)
ON CONFLICT (job_key, host_key) DO UPDATE
SET topology_key = excluded.topology_key, opened_kfd = excluded.opened_kfd, granted = excluded.granted,
    grant_source = excluded.grant_source, used = excluded.used,
    started_at = excluded.started_at, ended_at = excluded.ended_at, is_shareable = excluded.is_shareable;
