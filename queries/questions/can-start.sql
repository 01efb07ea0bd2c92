-- Could a job of N GPUs start now on one hive, one host or several, and how many free GPUs are stranded?
-- A free GPU is stranded if it is left over once as many such jobs as possible are placed.
-- GPUs are unknown on a host that is silent or blind, or that a job holds with an unknown grant. Those that no job
-- holds are faulty on a host with an error in host_findings, and drained where the scheduler does not offer them.
WITH asked AS NOT MATERIALIZED (SELECT
    4::integer AS gpus,      -- N, in all; on a divided card, partitions
    NULL::integer AS nodes,  -- spread evenly over this many hosts; by default, as few as can hold it
    NULL::text AS model,     -- only this model
    NULL::text AS cluster    -- only this cluster
), gpu AS (
    SELECT o.cluster, o.model, partitions, host, hive_id, pci_address,
        CASE WHEN state IN ('used', 'granted') THEN state
            WHEN state IN ('drained', 'not_offered') OR host_state <> 'up' THEN 'drained'
            WHEN host_key IN (SELECT host_key FROM host_findings WHERE severity = 'error') THEN 'faulty'
            ELSE state
        END AS state,
        count(*) OVER (PARTITION BY o.cluster, o.model, partitions, host) AS on_host
    FROM gpu_occupancy o, asked
    WHERE (asked.model IS NULL OR o.model = asked.model) AND (asked.cluster IS NULL OR o.cluster = asked.cluster)
), shape AS (
    SELECT gpu.cluster, gpu.model, partitions,
        greatest(least(coalesce(nodes, ceil(gpus::numeric / max(on_host))), gpus), 1) AS hosts
    FROM gpu, asked
    GROUP BY gpu.cluster, gpu.model, partitions, gpus, nodes
), hive AS (
    -- A card outside any hive is one by itself.
    SELECT cluster, model, partitions, host, count(*) FILTER (WHERE state = 'free') AS free,
        count(*) FILTER (WHERE state = 'unknown') AS unknown, count(*) FILTER (WHERE state = 'faulty') AS faulty,
        count(*) FILTER (WHERE state = 'drained') AS drained
    FROM gpu
    GROUP BY cluster, model, partitions, host, hive_id, CASE WHEN hive_id IS NULL THEN pci_address END
), host AS (
    -- A place is room for one host's part of the job.
    SELECT hive.cluster, hive.model, partitions, host, hosts, part, sum(free) AS free, sum(unknown) AS unknown,
        sum(faulty) AS faulty, sum(drained) AS drained, sum(free + unknown) >= part AS might_fit,
        div(sum(free), part) AS places, sum(div(free, part)) AS hive_places
    FROM hive JOIN shape USING (cluster, model, partitions), asked, ceil(gpus / hosts) part
    GROUP BY hive.cluster, hive.model, partitions, host, hosts, part
), kind AS (
    -- A job of several hosts takes one place on each.
    SELECT cluster, model, partitions, hosts, part, sum(free) AS free, sum(unknown) AS unknown, sum(faulty) AS faulty,
        sum(drained) AS drained, count(*) FILTER (WHERE might_fit) >= hosts AS might_fit,
        array_agg(host ORDER BY hive_places = 0, free, host) FILTER (WHERE places > 0) AS best_hosts,
        CASE hosts WHEN 1 THEN sum(places) ELSE div(count(*) FILTER (WHERE places > 0), hosts) END AS jobs,
        CASE hosts WHEN 1 THEN sum(hive_places) ELSE div(count(*) FILTER (WHERE hive_places > 0), hosts) END
            AS hive_jobs
    FROM host
    GROUP BY cluster, model, partitions, hosts, part
)
SELECT cluster, model, CASE partitions WHEN 1 THEN 'whole' ELSE '1/' || partitions END AS size,
    CASE WHEN hive_jobs > 0 THEN 'yes' WHEN jobs > 0 THEN 'only across hives'
        WHEN might_fit THEN 'unknown' ELSE 'no' END AS could_start,
    CASE WHEN jobs > 0 THEN array_to_string(best_hosts[:least(hosts, 4)], ',')
        || CASE WHEN hosts > 4 THEN ',…' ELSE '' END END AS best_host,
    free, unknown, jobs AS jobs_by_host, free - jobs * hosts * part AS stranded_by_host,
    hive_jobs AS jobs_by_hive, free - hive_jobs * hosts * part AS stranded_by_hive, faulty, drained, hosts
FROM kind
ORDER BY cluster, model, partitions;
