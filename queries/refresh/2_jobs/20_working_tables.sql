-- Lays out those jobs for the files in findings/, which read these four tables.
ANALYZE taken;
DELETE FROM cache.job_finding WHERE job_key IN (SELECT job_key FROM taken);

-- One row a job.
CREATE TEMP TABLE job ON COMMIT DROP AS
SELECT * FROM rules.job WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken));

-- One row a job and host.
CREATE TEMP TABLE job_host ON COMMIT DROP AS
SELECT h.*, host.host, CASE WHEN grant_source LIKE 'SLURM%' THEN 'inferred' ELSE 'observed' END AS grant_basis
FROM taken JOIN cache.job_host h USING (job_key) JOIN ledger.host host USING (host_key);

-- One row a process and GPU of its host.
CREATE TEMP TABLE chain ON COMMIT DROP AS
SELECT * FROM rules.chain WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken));

-- One row a process. hip_nodes is NULL where HIP's answer is unknown.
CREATE TEMP TABLE process ON COMMIT DROP AS
SELECT p.*, seen.hip_nodes, seen.basis, seen.speaks_for_job, seen.cut_short
FROM rules.process p
LEFT JOIN (
    SELECT process_key, min(basis) AS basis, bool_or(speaks_for_job) AS speaks_for_job, min(cut_short) AS cut_short,
        CASE WHEN bool_and(hip_index IS NOT NULL OR hidden_by IS NOT NULL)
            THEN coalesce(array_agg(node_id ORDER BY hip_index) FILTER (WHERE hip_index IS NOT NULL), '{}') END AS hip_nodes
    FROM chain GROUP BY process_key
) seen USING (process_key)
WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken));

ANALYZE job, job_host, chain (job_key, host_key, process_key, node_id, used, granted), process (job_key, host_key, process_key);
