-- Takes the jobs that have waited longest.
CREATE TEMP TABLE taken ON COMMIT DROP AS
WITH taken AS (
    DELETE FROM cache.stale_job
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM cache.stale_job ORDER BY since LIMIT current_setting('gpuledger.batch')::integer))
    RETURNING job_key
)
SELECT * FROM taken;
