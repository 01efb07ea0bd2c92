SELECT ARRAY(
    SELECT job_key FROM job_hosts WHERE host_key = @host
    ORDER BY ended_at DESC NULLS FIRST, started_at DESC, job_id LIMIT 10
) AS keys
