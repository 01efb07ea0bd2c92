-- Takes the jobs that have waited longest. Each is unjudged until the last step, and stays so if it is skipped.
-- Reads:  cache.stale_job, cache.job
-- Writes: cache.stale_job, cache.judgement, taken_job
WITH taken AS (
    DELETE FROM cache.stale_job
    -- As an array, the keys are looked up one by one. A join could scan the whole queue.
    WHERE job_key = ANY (ARRAY(
        SELECT job_key FROM cache.stale_job
        ORDER BY since LIMIT current_setting('gpuledger.batch')::integer
        FOR UPDATE SKIP LOCKED))
    RETURNING job_key, since
), unjudged AS (
    DELETE FROM cache.judgement
    WHERE job_key = ANY (ARRAY(
        SELECT job_key FROM taken WHERE (SELECT is_sealed FROM cache.job WHERE job_key = taken.job_key) IS NOT true))
)
INSERT INTO taken_job (job_key, since) SELECT job_key, since FROM taken;
