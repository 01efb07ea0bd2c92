-- Did more workers run at once on some GPUs than there are of those, while another GPU of the job had no work?
-- Ranks that each have a GPU of their own are no crowd, even if all keep a context on the first.
WITH counted AS (
    SELECT job_key, host_key, team, pile.nodes, fewest,
        sum(change) OVER (PARTITION BY job_key, host_key, team, pile.nodes ORDER BY moment, change) AS at_once
    FROM (SELECT DISTINCT job_key, host_key, team, nodes FROM worker) pile
    JOIN worker w USING (job_key, host_key, team),
        LATERAL (VALUES (started_at, 1), (last_seen_at, -1)) event (moment, change)
    WHERE w.nodes <@ pile.nodes
), crowd AS (
    SELECT job_key, host_key, team, rules.union_of(nodes) AS shared
    FROM counted WHERE at_once > cardinality(nodes) AND at_once >= fewest
    GROUP BY job_key, host_key, team
), on_host AS MATERIALIZED ( -- so that neighbours are looked for only on these hosts
    SELECT job_key, host_key, rules.union_of(shared) AS shared, rules.union_of(hip_nodes) AS listed,
        array_agg(w.rank) FILTER (WHERE is_rank) AS ranks, count(*) FILTER (WHERE NOT is_rank) AS others,
        count(DISTINCT w.rank) AS rank_count,
        bool_and(coalesce(env ->> CASE scheduler WHEN 'flux' THEN 'FLUX_TASK_RANK' ELSE 'SLURM_PROCID' END
            = w.rank::text, rules.rank(env, NULL) IS NULL)) FILTER (WHERE is_rank) AS are_tasks,
        (array_agg(process_key ORDER BY is_rank DESC, w.rank, w.pid))[1] AS process_key
    FROM crowd JOIN worker w USING (job_key, host_key, team) JOIN process USING (job_key, host_key, process_key)
    WHERE nodes <@ shared
    GROUP BY job_key, host_key
), per_host AS (
    SELECT o.job_key, h.host, ranks, others,
        CASE WHEN granted IS NULL THEN 'inferred' ELSE grant_basis END AS basis,
        format('On %s they shared %s while %s had no work.', h.host, rules.gpus(shared), rules.gpus(spare)) AS evidence,
        CASE
            WHEN ranks IS NULL THEN rules.remarked(rules.unset(env, '^RAY_EXPERIMENTAL_NOSET_'),
                format('have the program give each worker one of its %s GPUs', gpus))
            WHEN fits_tasks AND j.scheduler = 'slurm'
                THEN 'srun --gpus-per-task=1 ...  # and set no device list of your own'
            WHEN fits_tasks AND j.scheduler = 'flux'
                THEN 'flux run --gpus-per-task=1 -o gpu-affinity=per-task ...  # and set no device list of your own'
            ELSE coalesce(
                rules.spread_ranks(j.scheduler, env, p.topology_key, accessible, granted, hip_nodes)
                    || '  # in each rank, before the program; or have the program select its device by local rank',
                format('Let each rank see all %s GPUs, and have the program select its device by local rank.', gpus))
        END AS fix
    FROM on_host o
    JOIN job j USING (job_key)
    JOIN job_host h USING (job_key, host_key)
    JOIN process p USING (process_key)
    CROSS JOIN LATERAL (
        SELECT cardinality(coalesce(granted, listed)) AS gpus,
            are_tasks AND rank_count <= cardinality(coalesce(granted, listed)) AS fits_tasks,
            ARRAY(
                SELECT unnest(coalesce(granted, listed))
                EXCEPT SELECT unnest(h.used)
                -- With no grant, a GPU that the workers could see may have been another job's.
                EXCEPT SELECT unnest(theirs.used || theirs.granted) FROM cache.job_host theirs
                WHERE h.granted IS NULL AND theirs.host_key = h.host_key AND theirs.started_at < j.last_seen_at
                  AND (theirs.ended_at IS NULL OR theirs.ended_at > j.started_at)) AS spare
        OFFSET 0 -- so that the neighbours are read once, and not at each use
    ) room
    WHERE spare <> '{}' AND NOT rules.was_blind(h.host_key, j.started_at, j.last_seen_at)
)
SELECT job_key, 'error', rules.weakest(basis),
    format('%s were crowded onto too few GPUs. %s', rules.who(rules.union_of(ranks), sum(others)::bigint),
        rules.first_host(array_agg(evidence ORDER BY host))),
    (array_agg(fix ORDER BY host))[1]
FROM per_host
GROUP BY job_key
