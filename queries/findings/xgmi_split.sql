-- Do the job's GPUs on a host span XGMI hives, though one hive would hold them all?
WITH split AS (
    SELECT job_key, host, topology_key, grant_basis, array_agg(node_id) AS nodes, count(DISTINCT hive_id) AS hives
    FROM job_host JOIN cache.gpu USING (topology_key)
    WHERE node_id = ANY (coalesce(granted, used))
    GROUP BY job_key, host, topology_key, grant_basis
    HAVING count(DISTINCT hive_id) > 1
)
SELECT job_key, 'advice', rules.weakest(grant_basis),
    rules.first_host(array_agg(format('On %s, %s span %s hives and talk over PCIe, though one hive holds %s GPUs.',
        host, rules.gpus(nodes), hives, largest) ORDER BY host)),
    'AutoDetect=rsmi  # in gres.conf, or Links= for each GPU, so that Slurm keeps a job within a hive'
FROM split, LATERAL (
    SELECT count(*) AS largest FROM cache.gpu WHERE topology_key = split.topology_key AND hive_id IS NOT NULL
    GROUP BY hive_id ORDER BY largest DESC LIMIT 1
) hive
WHERE largest >= cardinality(nodes)
GROUP BY job_key
