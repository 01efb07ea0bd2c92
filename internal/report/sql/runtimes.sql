-- What HIP made of the GPUs. A full join is never a nested loop, which would
-- derive a view again for each row of the other where a job is larger than expected.
SELECT p.rocm_release, m.isa, m.cu_count, m.enabled_cus, m.masked_by, number_list(array_agg(p.rank)) AS ranks
FROM (
    SELECT DISTINCT process_key, isa, cu_count, enabled_cus, masked_by, speaks_for_job
    FROM (SELECT process_key, node_id, isa, speaks_for_job FROM process_visibility WHERE job_key = $1 AND hip_index IS NOT NULL) seen
    FULL JOIN (SELECT process_key, node_id, cu_count, enabled_cus, masked_by FROM process_cu_masks WHERE job_key = $1) masks USING (process_key, node_id)
) m
FULL JOIN (SELECT process_key, rocm_release, rank FROM processes WHERE job_key = $1) p USING (process_key)
GROUP BY 1, 2, 3, 4, 5, speaks_for_job
HAVING bool_and(speaks_for_job)
ORDER BY min(p.rank), 1, 2, 3, 4, 5
