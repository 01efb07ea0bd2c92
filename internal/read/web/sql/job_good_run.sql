-- The last clean run of the same name and user. Verdicts take time, so only the last 50 runs are judged.
SELECT job_key, label
FROM (
    SELECT job_key, label, started_at FROM jobs
    WHERE cluster = @cluster AND job_name = @name AND user_name = @user
        AND ended_at IS NOT NULL AND started_at < @started
    ORDER BY started_at DESC, job_key LIMIT 50
) earlier
WHERE (SELECT verdict = 'clean' FROM job_verdicts WHERE job_key = earlier.job_key)
ORDER BY started_at DESC, job_key LIMIT 1
