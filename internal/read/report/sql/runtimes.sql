-- What HIP made of the GPUs.
SELECT rocm_release, isa, cu_count, enabled_cus, masked_by, number_list(array_agg(DISTINCT rank)) AS ranks
FROM process_cu_masks
WHERE job_key = $1 AND speaks_for_job
GROUP BY rocm_release, isa, cu_count, enabled_cus, masked_by
ORDER BY min(rank), rocm_release, isa, cu_count, enabled_cus, masked_by
