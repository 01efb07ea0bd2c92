-- The jobs that held or wanted GPUs in the period, in the order in which they are to be replayed.
-- What the changes do not need is not read.
WITH placed AS (
    SELECT job_key, count(*) AS hosts, min(host) AS host, bool_or(grant_source = 'slurm_node') AS runs_slurm
    FROM job_hosts WHERE cluster = @cluster AND (ended_at >= @since OR ended_at IS NULL) GROUP BY job_key
), used AS (
    SELECT job_key, max(peak_vram_bytes) AS peak_vram_bytes,
        CASE WHEN sum(no_data_hours + scheduler_hours) <= sum(granted_hours) / 100
            THEN sum(unused_hours) / nullif(sum(granted_hours), 0) END AS unused_part,
        sum(sampled_hours) > sum(touched_hours + no_data_hours + scheduler_hours) / 2 AS is_sampled
    FROM job_usage
    WHERE @needs_usage AND cluster = @cluster AND (ended_at >= @since OR ended_at IS NULL)
    GROUP BY job_key
), fit AS (
    SELECT job_key, min(partitions) AS parts FROM job_partition_fit WHERE @needs_fit GROUP BY job_key
), code AS (
    SELECT job_key, bool_and(@processor = ANY (loads_on)) AS loads
    FROM job_programs WHERE @processor <> '' GROUP BY job_key
)
SELECT label, coalesce(j.partition, '') AS partition, coalesce(host, '') AS host, coalesce(model, '') AS model,
    coalesce(outcome, '') AS outcome, ready, start, last_seen_at,
    coalesce(date_part('epoch', time_limit), 0)::bigint AS time_limit, coalesce(w.tasks, 1) AS tasks,
    coalesce(placed.hosts, asked_nodes, 0) AS hosts, coalesce(gpu_count, gpus, 0) AS gpus,
    CASE WHEN state = 'ended' THEN unused_part END AS unused_part, peak_vram_bytes,
    coalesce(parts, CASE WHEN is_sampled AND peak_vram_bytes IS NOT NULL THEN 1 END) AS fits_parts, loads
FROM jobs j
LEFT JOIN (SELECT * FROM job_waits WHERE (ended_at >= @since OR ended_at IS NULL)) w USING (job_key)
LEFT JOIN job_requests r USING (job_key) LEFT JOIN placed USING (job_key)
LEFT JOIN used USING (job_key) LEFT JOIN fit USING (job_key) LEFT JOIN code USING (job_key),
    LATERAL (
        SELECT coalesce(ready_at, j.started_at) AS ready,
            CASE WHEN outcome = 'started' THEN w.waited_until WHEN outcome IS NULL THEN j.started_at END AS start
    ) times
WHERE j.cluster = @cluster AND ready < @until AND (last_seen_at >= @since OR outcome = 'waiting')
  AND (j.ended_at >= @since OR j.ended_at IS NULL) -- which an index finds, here and above
  -- No scheduler knows of work under ssh or Docker, and a pod that runs Slurm passes its GPUs on.
  AND scheduler NOT IN ('user', 'container', 'import') AND runs_slurm IS NOT true
  AND coalesce(gpu_count, gpus, gpus_used) > 0
ORDER BY start < @since IS NOT true, ready, length(j.job_id), j.job_id, job_key
