SELECT job_key, label AS job_id, cluster, state, coalesce(job_name, '') AS job_name,
    coalesce(scheduler_state, '') AS scheduler_state, coalesce(array_id, '') AS array_id, attempt,
    coalesce(user_name, '') AS user_name,
    coalesce(account, '') AS account, started_at, last_seen_at, hosts, gpu_count, gpus_used, verdict, summary,
    (
        SELECT json_agg(json_build_object('code', code, 'severity', severity) ORDER BY priority, code)
        FROM job_findings WHERE job_key = j.job_key AND follows IS NULL
    ) AS findings
FROM jobs j
CROSS JOIN LATERAL (
    SELECT verdict, summary FROM job_verdicts WHERE job_key = j.job_key
    OFFSET 0 -- so that each is looked up by its key
) judged
WHERE job_key = ANY (@keys::uuid[])
ORDER BY array_position(@keys::uuid[], job_key)
