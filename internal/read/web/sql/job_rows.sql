SELECT job_key, job_id, cluster, state, coalesce(job_name, '') AS job_name, coalesce(user_name, '') AS user_name,
    coalesce(account, '') AS account, started_at, last_seen_at, hosts, gpu_count, gpus_used,
    (
        SELECT json_agg(json_build_object('code', code, 'severity', severity) ORDER BY priority, code)
        FROM job_findings WHERE job_key = j.job_key
    ) AS findings
FROM jobs j
WHERE job_key = ANY (@keys::uuid[])
ORDER BY array_position(@keys::uuid[], job_key)
