-- Do the job's GPUs differ in model or partitioning?
WITH held AS (
    SELECT job_key, host_key, host, topology_key, node_id, model, cu_count, compute_partition, memory_partition,
        ROW(model, cu_count, compute_partition, memory_partition)::text AS sort,
        CASE WHEN node_id = ANY (used) THEN 'observed' ELSE grant_basis END AS basis
    FROM job_host JOIN cache.gpu USING (topology_key)
    WHERE node_id = ANY (together)
), kind AS (
    SELECT job_key, sort, model, cu_count, compute_partition, memory_partition, count(*) AS gpus, min(host) AS host,
        rules.weakest(basis) AS basis
    FROM held
    GROUP BY job_key, sort, model, cu_count, compute_partition, memory_partition
), mixed AS (
    SELECT job_key, rules.weakest(basis) AS basis,
        format('The job had %s. The slowest sets the pace.', string_agg(
            format('%s × %s (%s CUs, as on %s)',
                gpus, concat_ws(' ', model, compute_partition, memory_partition), cu_count, host),
            ' and ' ORDER BY gpus DESC, model, cu_count, host)) AS evidence,
        (array_agg(sort ORDER BY gpus DESC, cu_count DESC, sort))[1] AS main_sort
    FROM kind
    GROUP BY job_key
    -- A mode that is unknown differs from nothing.
    HAVING count(DISTINCT model) > 1 OR count(DISTINCT cu_count) > 1
        OR count(DISTINCT compute_partition) > 1 OR count(DISTINCT memory_partition) > 1
), odd_host AS (
    SELECT DISTINCT ON (job_key) job_key, host_key, host, topology_key,
        array_agg(node_id) FILTER (WHERE sort = main_sort) AS main_nodes
    FROM mixed JOIN held USING (job_key)
    GROUP BY job_key, host_key, host, topology_key HAVING bool_or(sort <> main_sort)
    ORDER BY job_key, host
)
SELECT job_key, 'warning', basis, evidence,
    CASE
        WHEN main_nodes IS NULL THEN rules.fix_to_avoid(scheduler, host, 'or ask for one type of GPU')
        WHEN scheduler = 'slurm' THEN format(
            'sinfo --nodes=%s --format=%%G  # then ask for one of these types, with --gres=gpu:TYPE:COUNT',
            rules.shell_word(host))
        WHEN rules.is_scheduled(scheduler)
            THEN 'Have the scheduler offer each type of GPU under a name of its own, and ask for one.'
        ELSE rules.fix_to_move(scheduler, topology_key,
            (SELECT rules.union_of(accessible) FROM process WHERE (job_key, host_key) = (h.job_key, h.host_key)),
            main_nodes, 'these are of one type')
    END
FROM mixed JOIN odd_host h USING (job_key) JOIN job USING (job_key)
