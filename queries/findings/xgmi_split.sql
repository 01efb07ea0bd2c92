-- Do the job's GPUs on a host span XGMI hives, though one hive would hold them all?
WITH split AS (
    SELECT job_key, host_key, host, topology_key, grant_basis, array_agg(node_id) AS nodes,
        count(DISTINCT hive_id) AS hives
    FROM job_host JOIN cache.gpu USING (topology_key)
    WHERE node_id = ANY (together)
    GROUP BY job_key, host_key, host, topology_key, grant_basis
    HAVING count(DISTINCT hive_id) > 1
), per_job AS (
    SELECT job_key, rules.weakest(grant_basis) AS basis,
        rules.first_host(array_agg(format('On %s, %s span %s hives and talk over PCIe, though one hive holds %s GPUs.',
            host, rules.gpus(nodes), hives, cardinality(hive)) ORDER BY host)) AS evidence,
        min(host) AS host
    FROM split, rules.largest_hive(topology_key, nodes) hive
    WHERE cardinality(hive) >= cardinality(nodes)
    GROUP BY job_key
)
SELECT job_key, 'advice', basis, evidence,
    CASE
        WHEN scheduler = 'slurm' THEN rules.fix_with_links(host, topology_key)
        WHEN scheduler = 'kubernetes'
            THEN 'Run a release of AMD''s device plugin whose allocator prefers the GPUs of one hive.'
        WHEN rules.is_scheduled(scheduler) THEN 'Have the scheduler give a job the GPUs of one hive.'
        ELSE rules.fix_to_move(scheduler, topology_key,
            (SELECT rules.union_of(accessible) FROM process WHERE (job_key, host_key) = (h.job_key, h.host_key)),
            (rules.largest_hive(topology_key, nodes))[:cardinality(nodes)], 'these are in one hive')
    END
FROM per_job JOIN split h USING (job_key, host) JOIN job USING (job_key)
