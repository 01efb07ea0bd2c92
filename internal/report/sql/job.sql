SELECT * FROM jobs WHERE job_key = ANY ($1) ORDER BY started_at DESC NULLS LAST, job_id, job_key
