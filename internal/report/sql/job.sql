SELECT * FROM jobs WHERE job_key = ANY ($1)
