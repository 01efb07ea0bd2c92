-- Where two machines had one name, a job's neighbours may have been on the other, so it is not told of them.
-- Reads:  job, job_host, rules.twin_run
-- Writes: cache.job_finding
DELETE FROM cache.job_finding
-- As an array, the keys are looked up one by one.
WHERE code IN ('DIRTY_AT_START', 'FOREIGN_PROCESS') AND job_key = ANY (ARRAY(
    SELECT job_key FROM job j JOIN job_host h USING (job_key), LATERAL (
        SELECT FROM rules.twin_run
        WHERE host_key = h.host_key AND during && rules.time_from(h.started_at, j.ended_at) LIMIT 1
    ) twin));
