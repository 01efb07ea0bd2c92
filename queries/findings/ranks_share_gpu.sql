-- Did several ranks work on one GPU at the same time, while another granted GPU of that host had none?
WITH user_of_gpu AS (
    SELECT job_key, host_key, node_id, rank, process_key, group_key,
        min(rank) OVER gpu < max(rank) OVER gpu AS has_other_ranks
    FROM process p JOIN job_host h USING (job_key, host_key), unnest(p.used) node_id
    WHERE rank IS NOT NULL AND NOT h.granted <@ h.used
    WINDOW gpu AS (PARTITION BY job_key, host_key, node_id)
), stay AS (
    SELECT u.job_key, u.host_key, step, node_id, u.rank,
        min(started_at) AS started_at, max(last_seen_at) AS last_seen_at
    FROM user_of_gpu u, rules.members(u.process_key, u.group_key)
    WHERE has_other_ranks
    GROUP BY u.job_key, u.host_key, step, node_id, u.rank
), crowded AS (
    SELECT job_key, host_key, node_id, array_agg(rank) AS ranks
    FROM (
        SELECT *, started_at < max(last_seen_at) OVER earlier AS meets_another
        FROM stay
        WINDOW earlier AS (
            PARTITION BY job_key, host_key, step, node_id ORDER BY started_at, rank
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    ) stays
    GROUP BY job_key, host_key, step, node_id HAVING bool_or(meets_another)
), per_host AS (
    SELECT job_key, host, grant_basis, rules.union_of(ranks) AS ranks,
        format('On %s they shared %s while %s had no work.', host, rules.gpus(array_agg(node_id)),
            rules.gpus(ARRAY(SELECT unnest(granted) EXCEPT SELECT unnest(used)))) AS evidence
    FROM crowded JOIN job_host USING (job_key, host_key)
    GROUP BY job_key, host, grant_basis, granted, used
)
SELECT job_key, 'error', rules.weakest(grant_basis),
    format('%s were crowded onto too few GPUs. %s',
        rules.who(rules.union_of(ranks), 0), rules.first_host(array_agg(evidence ORDER BY host))),
    'srun --gpus-per-task=1 ...  # or, in the program, select the device by local rank'
FROM per_host
GROUP BY job_key
