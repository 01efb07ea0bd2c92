-- Could a job of N GPUs start now on one host or one hive, and how many free GPUs are stranded?
-- A free GPU is stranded if it is left over once as many such jobs as possible are placed.
-- GPUs are unknown on a host that is silent or blind, or that a job holds with an unknown grant.
-- On a host with an error in host_findings, those that no job is known to hold are faulty. Neither kind is offered.
WITH asked AS NOT MATERIALIZED (SELECT
    4::integer AS gpus,   -- N; on a divided card, partitions
    NULL::text AS model,  -- only this model
    NULL::text AS cluster -- only this cluster
), gpu AS (
    SELECT o.cluster, o.model, partitions, host, hive_id, pci_address,
        CASE WHEN state IN ('free', 'unknown') AND host_key IN (
            SELECT host_key FROM host_findings WHERE severity = 'error'
        ) THEN 'faulty' ELSE state END AS state
    FROM gpu_occupancy o, asked
    WHERE (asked.model IS NULL OR o.model = asked.model) AND (asked.cluster IS NULL OR o.cluster = asked.cluster)
), hive AS (
    -- A card outside any hive is one by itself.
    SELECT cluster, model, partitions, host, count(*) FILTER (WHERE state = 'free') AS free,
        count(*) FILTER (WHERE state = 'unknown') AS unknown, count(*) FILTER (WHERE state = 'faulty') AS faulty
    FROM gpu
    GROUP BY cluster, model, partitions, host, hive_id, CASE WHEN hive_id IS NULL THEN pci_address END
), host AS (
    SELECT hive.cluster, hive.model, partitions, host, sum(free) AS free, sum(unknown) AS unknown,
        sum(faulty) AS faulty, sum(free + unknown) >= gpus AS might_fit,
        div(sum(free), gpus) AS jobs, sum(free / gpus) AS hive_jobs,
        sum(free) % gpus AS stranded, sum(free % gpus) AS hive_stranded
    FROM hive, asked
    GROUP BY hive.cluster, hive.model, partitions, host, gpus
)
SELECT cluster, model, CASE partitions WHEN 1 THEN 'whole' ELSE '1/' || partitions END AS size,
    CASE WHEN sum(hive_jobs) > 0 THEN 'yes' WHEN sum(jobs) > 0 THEN 'only across hives'
        WHEN bool_or(might_fit) THEN 'unknown' ELSE 'no' END AS could_start,
    (array_agg(host ORDER BY hive_jobs = 0, free, host) FILTER (WHERE jobs > 0))[1] AS best_host,
    sum(free) AS free, sum(unknown) AS unknown, sum(jobs) AS jobs_by_host, sum(stranded) AS stranded_by_host,
    sum(hive_jobs) AS jobs_by_hive, sum(hive_stranded) AS stranded_by_hive, sum(faulty) AS faulty
FROM host
GROUP BY cluster, model, partitions
ORDER BY cluster, model, partitions;
