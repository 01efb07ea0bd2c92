-- What HIP made of the GPUs.
SELECT p.rocm_release, m.isa, m.cu_count, m.enabled_cus, m.masked_by, number_list(array_agg(p.rank)) AS ranks
FROM (
    SELECT DISTINCT process_key, isa, cu_count, enabled_cus, masked_by
    FROM (SELECT process_key, node_id, isa FROM process_visibility WHERE job_key = $1 AND speaks_for_job AND hip_index IS NOT NULL OFFSET 0) seen
    JOIN (SELECT process_key, node_id, cu_count, enabled_cus, masked_by FROM process_cu_masks WHERE job_key = $1 OFFSET 0) masks USING (process_key, node_id)
) m
JOIN (SELECT process_key, rocm_release, rank FROM processes WHERE job_key = $1 OFFSET 0) p USING (process_key)
GROUP BY 1, 2, 3, 4, 5
ORDER BY min(p.rank), 1, 2, 3, 4, 5
