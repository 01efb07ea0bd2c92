-- Picks the jobs whose kernel totals have changed, or move to another day. They count on the day on which the job
-- last ran. Summing them is costly, so a running job is summed again only when its counts have grown by half.
-- Reads:  taken_job, job, process, cache.process, cache.job_kernels, cache.stage, ledger.kernel_totals
-- Writes: recounted_job
INSERT INTO recounted_job (job_key, cluster, day, progress, parts, version)
SELECT job_key, job.cluster, dated.day, new.progress, new.parts, installed.version
FROM taken_job
LEFT JOIN job USING (job_key)
LEFT JOIN cache.job_kernels was USING (job_key)
CROSS JOIN (
    SELECT string_agg(version, ' ' ORDER BY stage) AS version FROM cache.stage WHERE stage IN ('facts', 'jobs')
) installed
CROSS JOIN LATERAL (
    SELECT sum(progress) AS progress, sum(1 + num_nonnulls(derivation_key, rank)) AS parts
    FROM cache.process JOIN ledger.kernel_totals USING (process_key)
    WHERE job_key = taken_job.job_key
      -- The members of a group all have totals or none, so a job that was not probed is spared the look at each.
      AND EXISTS (
        SELECT FROM process p
        WHERE p.job_key = taken_job.job_key
          AND (SELECT true FROM ledger.kernel_totals WHERE process_key = p.process_key LIMIT 1))
) new
CROSS JOIN LATERAL (
    SELECT coalesce(job.last_seen_at::date, was.day, current_date) AS day, -- A trace may have no date.
        job.state = 'running' AND new.progress BETWEEN was.progress AND 1.5 * was.progress AS can_wait
) dated
WHERE new.progress IS DISTINCT FROM was.progress AND can_wait IS NOT TRUE
   OR new.parts <> was.parts
   OR dated.day <> was.day
   OR installed.version <> was.version;
