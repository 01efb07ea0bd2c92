-- Notes which findings have come and gone. A job that has ended has its end as their time, so nothing is announced
-- when old jobs are imported or judged again.
-- Reads:  job, cache.job_finding
-- Writes: ledger.job_finding_seen
INSERT INTO ledger.job_finding_seen AS old (job_key, code, severity, first_seen_at)
SELECT job_key, code, severity, rules.noticed_at(state, last_seen_at)
FROM cache.job_finding JOIN job USING (job_key)
-- As an array, the keys are looked up one by one.
WHERE job_key = ANY (ARRAY(SELECT job_key FROM job))
ON CONFLICT (job_key, code) DO UPDATE SET severity = excluded.severity, cleared_at = NULL
WHERE old.severity <> excluded.severity OR old.cleared_at IS NOT NULL;

UPDATE ledger.job_finding_seen seen
SET cleared_at = greatest(first_seen_at, rules.noticed_at(state, last_seen_at))
FROM job
WHERE seen.job_key = job.job_key AND seen.job_key = ANY (ARRAY(SELECT job_key FROM job)) AND cleared_at IS NULL
  AND (SELECT true FROM cache.job_finding WHERE (job_key, code) = (seen.job_key, seen.code) LIMIT 1) IS NULL;
