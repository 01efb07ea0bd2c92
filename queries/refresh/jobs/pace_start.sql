-- A job's start can move while its kernel totals stay as they are, so that its GPUs are not compared again.
-- Reads:  job
-- Writes: cache.pace
UPDATE cache.pace p SET started_at = job.started_at
FROM job
WHERE p.job_key = ANY (ARRAY(SELECT job_key FROM job)) -- As an array, the keys are looked up one by one.
  AND p.job_key = job.job_key AND p.started_at IS DISTINCT FROM job.started_at;
