-- Did a bad entry cut a device list short, or did the job's processes together see fewer GPUs than it was granted?
-- Seeing none at all is NO_GPU_VISIBLE.
WITH cut AS (
    SELECT job_key, host, rules.weakest(basis) AS basis,
        format('%s on %s got fewer GPUs than the list names: %s.',
            rules.who(array_agg(rank), array_agg(process_key)), host, min(cut_short)) AS evidence,
        (array_agg(process_key ORDER BY cut_short, rank, pid))[1] AS process_key,
        (array_agg(cut_code ORDER BY cut_short, rank, pid))[1] AS code
    FROM process
    WHERE cut_short IS NOT NULL AND hip_nodes <> '{}'
    GROUP BY job_key, host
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
        process_key, hidden_code
    FROM together t
    JOIN job_host h USING (job_key, host_key)
    JOIN process p USING (job_key, host_key)
    JOIN chain c USING (job_key, process_key)
    WHERE cardinality(seen) BETWEEN 1 AND cardinality(h.granted) - 1
      AND c.granted AND NOT node_id = ANY (seen) AND p.opened_kfd
    ORDER BY job_key, h.host, hsa_index, c.accessible DESC, p.rank, p.pid, node_id
), per_host AS (
    SELECT DISTINCT ON (job_key, host) job_key, host, basis, evidence, process_key, code
    FROM (SELECT *, 1 AS choice FROM cut UNION ALL SELECT *, 2 FROM fewer) causes
    ORDER BY job_key, host, choice
), per_job AS (
    SELECT job_key, rules.weakest(basis) AS basis, rules.first_host(array_agg(evidence ORDER BY host)) AS evidence,
        (array_agg(process_key ORDER BY host))[1] AS process_key, (array_agg(code ORDER BY host))[1] AS code
    FROM per_host
    GROUP BY job_key
)
SELECT job_key, 'warning', per_job.basis, evidence,
    rules.fix_for_hidden(code, scheduler, env, own_lists, p.topology_key, accessible, granted, (
        SELECT rules.union_of(hsa_nodes) FROM process WHERE (job_key, host_key) = (p.job_key, p.host_key)))
FROM per_job JOIN process p USING (job_key, process_key) JOIN job_host USING (job_key, host_key)
