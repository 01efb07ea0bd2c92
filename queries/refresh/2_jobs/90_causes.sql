-- Runs after the findings. GPUs that a mistake left idle need that mistake mended, not a smaller job.
UPDATE cache.job_finding idle SET fix = cause.fix
FROM (
    SELECT DISTINCT ON (job_key) job_key, fix FROM cache.job_finding
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken))
      AND code IN ('NO_GPU_VISIBLE', 'RANKS_SHARE_GPU', 'OUTSIDE_ALLOCATION', 'ISA_MISMATCH', 'GPUS_HIDDEN')
    ORDER BY job_key, severity, code
) cause
WHERE idle.job_key = cause.job_key AND idle.code = 'GRANTED_IDLE';
