-- Did a bad entry cut a device list short, or did the job's processes together see fewer GPUs than it was granted?
-- Seeing none at all is NO_GPU_VISIBLE.
WITH cut AS (
    SELECT p.job_key, p.host, rules.weakest(basis) AS basis,
        format('%s on %s got fewer GPUs than the list names: %s.',
            rules.who(array_agg(rank), array_agg(process_key)), p.host, min(cut_short)) AS evidence,
        min(rules.fix_for_hidden(cut_code, env, p.accessible <@ h.granted)) AS fix
    FROM process p JOIN job_host h USING (job_key, host_key)
    WHERE cut_short IS NOT NULL AND hip_nodes <> '{}'
    GROUP BY p.job_key, p.host
), of_rank AS (
    -- A rank that has not opened the driver yet may be about to see the rest.
    SELECT job_key, host_key,
        bool_or(hip_nodes IS NOT NULL) AND bool_and(hip_nodes IS NOT NULL OR NOT opened_kfd) AS is_known,
        rules.union_of(hip_nodes || used) AS seen, rules.weakest(basis) FILTER (WHERE speaks_for_job) AS basis
    FROM process
    WHERE opened_kfd OR step NOT IN ('batch', 'extern', 'interactive')
    GROUP BY job_key, host_key, rank
), together AS (
    SELECT job_key, host_key, rules.union_of(seen) AS seen, rules.weakest(basis) AS basis
    FROM of_rank
    GROUP BY job_key, host_key HAVING bool_and(is_known)
), fewer AS (
    SELECT DISTINCT ON (job_key, h.host) job_key, h.host, rules.weaker(t.basis, grant_basis),
        format('On %s the job saw %s of its %s GPUs. It did not see %s: %s.',
            h.host, cardinality(seen), cardinality(h.granted),
            rules.gpus(ARRAY(SELECT unnest(h.granted) EXCEPT SELECT unnest(seen))), hidden_by),
        rules.fix_for_hidden(hidden_code, env, p.accessible <@ h.granted)
    FROM together t
    JOIN job_host h USING (job_key, host_key)
    JOIN process p USING (job_key, host_key)
    JOIN chain c USING (job_key, process_key)
    WHERE cardinality(seen) BETWEEN 1 AND cardinality(h.granted) - 1
      AND c.granted AND NOT node_id = ANY (seen) AND p.opened_kfd
    ORDER BY job_key, h.host, hsa_index, c.accessible DESC, p.rank, p.pid, node_id
), per_host AS (
    SELECT DISTINCT ON (job_key, host) job_key, host, basis, evidence, fix
    FROM (SELECT *, 1 AS choice FROM cut UNION ALL SELECT *, 2 FROM fewer) causes
    ORDER BY job_key, host, choice
)
SELECT job_key, 'warning', rules.weakest(basis), rules.first_host(array_agg(evidence ORDER BY host)),
    (array_agg(fix ORDER BY host))[1]
FROM per_host
GROUP BY job_key
