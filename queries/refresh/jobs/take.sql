-- Takes the jobs that have waited longest. Each is unjudged until the last step, and stays so if it is skipped.
-- Reads:  cache.stale_job, cache.job
-- Writes: cache.stale_job, cache.judgement, taken_job
WITH oldest AS (
    SELECT job_key, since FROM cache.stale_job
    ORDER BY since LIMIT current_setting('gpuledger.batch')::integer
    FOR UPDATE SKIP LOCKED
), weighed AS (
    -- A job takes time by its processes. A full batch of wide jobs would keep new ones waiting for seconds.
    -- Each process counts as two of the batch's marks.
    SELECT job_key, sum(processes) OVER (ORDER BY since ROWS UNBOUNDED PRECEDING) - processes AS processes_before
    FROM oldest, coalesce((SELECT process_count FROM cache.job WHERE job_key = oldest.job_key), 0) processes
), taken AS (
    DELETE FROM cache.stale_job
    -- As an array, the keys are looked up one by one. A join could scan the whole queue.
    WHERE job_key = ANY (ARRAY(
        SELECT job_key FROM weighed WHERE 2 * processes_before < current_setting('gpuledger.marks')::integer))
    RETURNING job_key, since
), unjudged AS (
    DELETE FROM cache.judgement
    WHERE job_key = ANY (ARRAY(
        SELECT job_key FROM taken WHERE (SELECT is_sealed FROM cache.job WHERE job_key = taken.job_key) IS NOT true))
)
INSERT INTO taken_job (job_key, since) SELECT job_key, since FROM taken;
