-- The jobs with an id, or an array task's id.
SELECT job_key FROM jobs WHERE (job_id = $1 OR array_id = $1) AND cluster = coalesce(nullif($2, ''), cluster)
