-- Has the stage jobs search again for stalls where samples or processes have come late.
-- Reads:  mark, moved_process, cache.process, cache.job_host, ledger.process
-- Writes: cache.stall_cursor, cache.stall
WITH news AS (
    SELECT job_key, m.host_key, since
    FROM (SELECT host_key, min(lower(during)) AS since FROM mark WHERE kind = 'samples' GROUP BY host_key) m, LATERAL (
        SELECT job_key FROM cache.job_host WHERE host_key = m.host_key AND ended_at >= since
        UNION ALL
        SELECT job_key FROM cache.job_host WHERE host_key = m.host_key AND ended_at IS NULL
        OFFSET 0 -- so that each host's recent jobs are looked up in the index
    ) neighbour
    UNION ALL
    SELECT unnest(ARRAY[job_key, was_job_key]), host_key, started_at
    FROM moved_process moved, LATERAL (
        SELECT host_key, started_at FROM cache.process JOIN ledger.process USING (process_key)
        WHERE process_key = moved.process_key
        OFFSET 0 -- so that it is looked up by its key
    ) p
), earliest AS (
    SELECT job_key, host_key, min(since) - interval '1 microsecond' AS since FROM news GROUP BY job_key, host_key
)
UPDATE cache.stall_cursor c
SET read_until = since
FROM earliest
-- As an array, the keys are looked up one by one.
WHERE c.job_key = ANY (ARRAY(SELECT job_key FROM earliest))
  AND (c.job_key, c.host_key) = (earliest.job_key, earliest.host_key) AND c.read_until > since;

-- A stall follows its process, since its samples may be gone.
UPDATE cache.stall s
SET job_key = moved.job_key
FROM moved_process moved
-- As an array, the keys are looked up one by one.
WHERE s.job_key = ANY (ARRAY(SELECT was_job_key FROM moved_process)) AND s.process_key = moved.process_key;
