-- Which GPUs are slow for every job?
-- Each job compares a GPU with its others on the same kernels. One job in ten may disagree.
-- A swapped card starts afresh, and a slot that has left the fleet is not listed.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- jobs that started on this day or later
    1.15::numeric AS slower,            -- how many times as long counts as slow
    3::integer AS jobs,                 -- the fewest jobs that make a case
    NULL::text AS cluster               -- only this cluster
), suspect AS (
    SELECT host_key, pci_address FROM gpu_nodes JOIN (
        SELECT DISTINCT topology_key, node_id FROM gpu_pace, asked WHERE started_at >= since AND ratio >= slower::float8
    ) slow USING (topology_key, node_id)
    INTERSECT
    SELECT host_key, pci_address FROM fleet_gpus
), per_job AS (
    SELECT g.cluster, host, pci_address, model, uuid, job_key, avg(ratio) AS ratio
    FROM suspect JOIN gpu_nodes g USING (host_key, pci_address) JOIN gpu_pace USING (topology_key, node_id), asked
    WHERE started_at >= since AND (asked.cluster IS NULL OR g.cluster = asked.cluster)
    GROUP BY g.cluster, host, pci_address, model, uuid, job_key
)
SELECT per_job.cluster, host, pci_address, model, uuid, count(*) AS jobs,
    count(*) FILTER (WHERE ratio >= slower::float8) AS slow_jobs, round(avg(ratio)::numeric, 2) AS times_as_long
FROM per_job, asked
GROUP BY per_job.cluster, host, pci_address, model, uuid, asked.jobs, slower
HAVING count(*) >= asked.jobs AND count(*) FILTER (WHERE ratio >= slower::float8) >= 0.9 * count(*)
ORDER BY times_as_long DESC, per_job.cluster, host, pci_address;
