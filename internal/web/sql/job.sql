SELECT ARRAY(SELECT job_key FROM jobs WHERE @job IN (job_id, job_key::text) ORDER BY started_at DESC LIMIT 50) AS keys
