-- Do the job's GPUs differ in model or partitioning?
WITH kind AS (
    SELECT job_key, model, cu_count, compute_partition, memory_partition, count(*) AS gpus, min(host) AS host,
        rules.weakest(CASE WHEN node_id = ANY (used) THEN 'observed' ELSE grant_basis END) AS basis
    FROM job_host JOIN cache.gpu USING (topology_key)
    WHERE node_id = ANY (coalesce(granted, used))
    GROUP BY job_key, model, cu_count, compute_partition, memory_partition
)
SELECT job_key, 'warning', rules.weakest(basis),
    format('The job had %s. The slowest sets the pace.', string_agg(
        format('%s × %s (%s CUs, as on %s)',
            gpus, concat_ws(' ', model, compute_partition, memory_partition), cu_count, host),
        ' and ' ORDER BY gpus DESC, model, cu_count, host)),
    'sbatch --gres=gpu:TYPE:COUNT ...  # name one type, or use --constraint'
FROM kind
GROUP BY job_key
-- A mode that is unknown differs from nothing.
HAVING count(DISTINCT model) > 1 OR count(DISTINCT cu_count) > 1
    OR count(DISTINCT compute_partition) > 1 OR count(DISTINCT memory_partition) > 1
