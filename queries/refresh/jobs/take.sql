-- Takes the jobs that have waited longest.
-- Reads:  cache.stale_job
-- Writes: cache.stale_job, taken_job
WITH taken AS (
    DELETE FROM cache.stale_job
    -- As an array, the keys are looked up one by one. A join could scan the whole queue.
    WHERE job_key = ANY (ARRAY(
        SELECT job_key FROM cache.stale_job
        ORDER BY since LIMIT current_setting('gpuledger.batch')::integer
        FOR UPDATE SKIP LOCKED))
    RETURNING job_key, since
)
INSERT INTO taken_job (job_key, since) SELECT job_key, since FROM taken;
