-- Did several ranks work on one GPU at the same time, while another granted GPU of that host had none?
WITH stay AS (
    SELECT job_key, host_key, step, node_id, rank, min(started_at) AS started_at, max(last_seen_at) AS last_seen_at
    FROM process, unnest(used) node_id
    WHERE rank IS NOT NULL
    GROUP BY job_key, host_key, step, node_id, rank
), crowded AS (
    SELECT job_key, host_key, node_id, array_agg(rank) AS ranks
    FROM (
        SELECT *, started_at < max(last_seen_at) OVER (PARTITION BY job_key, host_key, step, node_id ORDER BY started_at, rank
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS meets_another
        FROM stay
    ) stays
    GROUP BY job_key, host_key, step, node_id HAVING bool_or(meets_another)
), per_host AS (
    SELECT job_key, host, grant_basis, rules.union_of(ranks) AS ranks,
        format('shared %s while %s had no work', rules.gpus(array_agg(node_id)),
            rules.gpus(ARRAY(SELECT unnest(granted) EXCEPT SELECT unnest(used)))) AS what
    FROM crowded JOIN job_host USING (job_key, host_key)
    WHERE NOT granted <@ used
    GROUP BY job_key, host, grant_basis, granted, used
)
SELECT job_key, 'error', rules.weakest(grant_basis),
    format('%s were crowded onto too few GPUs. %s', rules.who(rules.union_of(ranks), 0),
        rules.first_host(array_agg(format('On %s they %s.', host, what) ORDER BY host))),
    'srun --gpus-per-task=1 ...  # or, in the program, select the device by local rank'
FROM per_host GROUP BY job_key
