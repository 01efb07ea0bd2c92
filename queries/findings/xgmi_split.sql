-- Do the job's GPUs on a host span XGMI hives, though one hive would hold them all?
WITH split AS (
    SELECT h.job_key, h.host, h.topology_key, h.grant_basis, array_agg(g.node_id) AS nodes, count(DISTINCT g.hive_id) AS hives
    FROM job_host h JOIN cache.gpu g ON g.topology_key = h.topology_key AND g.node_id = ANY (coalesce(h.granted, h.used))
    GROUP BY h.job_key, h.host, h.topology_key, h.grant_basis
    HAVING count(DISTINCT g.hive_id) > 1
)
SELECT job_key, 'advice', rules.weakest(grant_basis),
    rules.first_host(array_agg(format('On %s, %s span %s hives and talk over PCIe, though one hive holds %s GPUs.',
        host, rules.gpus(nodes), hives, largest) ORDER BY host)),
    'AutoDetect=rsmi  # in gres.conf, or Links= for each GPU, so that Slurm keeps a job within a hive'
FROM split, LATERAL (
    SELECT count(*) AS largest FROM cache.gpu WHERE topology_key = split.topology_key AND hive_id IS NOT NULL GROUP BY hive_id ORDER BY 1 DESC LIMIT 1
) hive
WHERE largest >= cardinality(nodes)
GROUP BY job_key
