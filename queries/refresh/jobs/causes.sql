-- GPUs that a mistake left idle need that mistake mended, not a smaller job.
-- Reads:  taken_job, cache.job_finding
-- Writes: cache.job_finding
UPDATE cache.job_finding idle
SET fix = cause.fix
FROM (
    SELECT DISTINCT ON (job_key) job_key, fix
    FROM cache.job_finding
    -- As an array, the keys are looked up one by one.
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken_job))
      AND code IN ('NO_GPU_VISIBLE', 'RANKS_SHARE_GPU', 'OUTSIDE_ALLOCATION', 'ISA_MISMATCH', 'GPUS_HIDDEN')
    ORDER BY job_key, severity, code
) cause
WHERE idle.job_key = cause.job_key AND idle.code = 'GRANTED_IDLE';
