-- The key of a job. Its generation is how many earlier jobs had the same id.
CREATE OR REPLACE FUNCTION rules.job_key(cluster text, scheduler text, job_id text, attempt integer, generation integer)
RETURNS uuid
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT md5(ROW(cluster, scheduler, job_id, attempt, generation)::text)::uuid
$$;

-- What a job's hours on a host are stored under. Unlike its key, this does not change when an earlier job turns up.
CREATE OR REPLACE FUNCTION rules.holder(scheduler text, job_id text, attempt integer) RETURNS uuid
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT md5(ROW(scheduler, job_id, attempt)::text)::uuid
$$;

-- The key of the job that holds a uid's processes, where their variables name a job that is not that uid's.
CREATE OR REPLACE FUNCTION rules.split_job_key(claimed uuid, uid bigint) RETURNS uuid
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT md5(ROW(claimed, uid)::text)::uuid
$$;
