-- Which GPUs are slow for every job?
-- Each job compares a GPU with its others: on the same kernels if it was probed, and otherwise by its clock, which
-- counts only from 1.05 on. One job in ten may disagree. throttled_jobs are those in which heat held it back.
-- A swapped card starts afresh, and a slot that has left the fleet is not listed.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- jobs that started on this day or later
    current_date::date AS until,        -- and started on this day or earlier
    1.15::numeric AS slower,            -- how many times as long counts as slow
    3::integer AS jobs,                 -- the fewest jobs that make a case
    NULL::text AS cluster               -- only this cluster
), suspect AS (
    (
        SELECT host_key, pci_address FROM gpu_nodes JOIN (
            SELECT DISTINCT topology_key, node_id FROM gpu_pace, asked
            WHERE started_at >= since AND started_at < until + 1 AND ratio >= slower::float8
        ) slow USING (topology_key, node_id)
        UNION
        SELECT host_key, pci_address FROM job_cards_hourly, asked
        WHERE is_behind AND hour >= since AND clock_ratio >= slower::float8
    )
    INTERSECT
    SELECT host_key, pci_address FROM fleet_gpus
), timed AS (
    SELECT g.host_key, pci_address, job_key, avg(ratio) AS ratio
    FROM suspect JOIN gpu_nodes g USING (host_key, pci_address) JOIN gpu_pace USING (topology_key, node_id), asked
    WHERE started_at >= since
    GROUP BY g.host_key, pci_address, job_key
), clocked AS (
    SELECT host_key, pci_address, job_key, ratio, was_hot
    FROM suspect s, asked, LATERAL (
        SELECT job_key, sum(clock_ratio * working_hours) / sum(working_hours) AS ratio,
            sum(heat_throttled * working_hours) >= sum(working_hours) / 4 AS was_hot
        FROM job_cards_hourly
        WHERE (host_key, pci_address) = (s.host_key, s.pci_address) AND hour >= since AND clock_ratio IS NOT NULL
        GROUP BY job_key
    ) of_job
), per_job AS (
    SELECT g.cluster, host, pci_address, model, uuid, coalesce(timed.ratio, clocked.ratio) AS ratio, was_hot
    FROM timed FULL JOIN clocked USING (host_key, pci_address, job_key)
    JOIN job_hosts USING (job_key, host_key) CROSS JOIN asked
    CROSS JOIN LATERAL (
        SELECT cluster, model, uuid FROM gpu_nodes n
        WHERE n.topology_key = job_hosts.topology_key
          AND n.pci_address = coalesce(timed.pci_address, clocked.pci_address)
        LIMIT 1
    ) g
    WHERE started_at >= since AND started_at < until + 1 AND (asked.cluster IS NULL OR g.cluster = asked.cluster)
)
SELECT per_job.cluster, host, pci_address, model, uuid, count(*) AS jobs,
    count(*) FILTER (WHERE ratio >= slower::float8) AS slow_jobs, round(avg(ratio)::numeric, 2) AS times_as_long,
    sum(was_hot::integer) AS throttled_jobs
FROM per_job, asked
GROUP BY per_job.cluster, host, pci_address, model, uuid, asked.jobs, slower
HAVING count(*) >= asked.jobs AND count(*) FILTER (WHERE ratio >= slower::float8) >= 0.9 * count(*)
ORDER BY times_as_long DESC, per_job.cluster, host, pci_address;
