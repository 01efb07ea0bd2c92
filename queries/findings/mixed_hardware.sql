-- Do the job's GPUs differ in model or partitioning?
WITH kind AS (
    SELECT h.job_key, g.model, g.cu_count, g.compute_partition, g.memory_partition, count(*) AS gpus, min(h.host) AS host,
        rules.weakest(CASE WHEN g.node_id = ANY (h.used) THEN 'observed' ELSE h.grant_basis END) AS basis
    FROM job_host h JOIN cache.gpu g ON g.topology_key = h.topology_key AND g.node_id = ANY (coalesce(h.granted, h.used))
    GROUP BY h.job_key, g.model, g.cu_count, g.compute_partition, g.memory_partition
)
SELECT job_key, 'warning', rules.weakest(basis),
    format('The job had %s. The slowest sets the pace.', string_agg(
        format('%s × %s (%s CUs, as on %s)', gpus, concat_ws(' ', model, compute_partition, memory_partition), cu_count, host),
        ' and ' ORDER BY gpus DESC, model, cu_count, host)),
    'sbatch --gres=gpu:TYPE:COUNT ...  # name one type, or use --constraint'
FROM kind
GROUP BY job_key
-- A mode that is unknown differs from nothing.
HAVING greatest(count(DISTINCT model), count(DISTINCT cu_count), count(DISTINCT compute_partition), count(DISTINCT memory_partition)) > 1
