-- # Job
SELECT concat_ws(' · ', job_id, job_name, user_name, cluster, to_char(started_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI')) AS __text, job_key::text AS __value
FROM jobs
WHERE @id = '' OR job_id = trim(@id) OR array_id = trim(@id)
ORDER BY started_at DESC NULLS LAST, job_key LIMIT 200;

-- # Summary
-- An empty cell is unknown.
SELECT cluster, job_name, user_name, account, state, started_at, last_seen_at, cardinality(hosts) AS hosts, rank_count AS ranks,
    gpu_count AS gpus_granted, gpus_used
FROM jobs WHERE job_key = @job;

-- # Findings
-- What went wrong, and the line that mends it.
SELECT severity, code, basis, evidence, fix FROM job_findings WHERE job_key = @job ORDER BY array_position('{error,warning}', severity), code;

-- # From grant to use
-- Each GPU that the job was granted, saw or used.
SELECT host, host_key, node_id, granted, accessible, hsa_index, hip_index, used, used_by_ranks, hidden_by
FROM job_visibility
WHERE job_key = @job AND (granted OR used OR hip_index IS NOT NULL)
ORDER BY used AND granted, host, node_id LIMIT 1000;

-- # Busy
-- Over the cards that the job held or used. The driver has no figure for a partition, so a shared card includes others' work.
WITH cards AS (
    SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), avg(busy_percent) AS busy
    FROM job_hosts h, LATERAL (
        SELECT * FROM gpu_samples
        WHERE host_key = h.host_key AND window_end BETWEEN greatest(h.started_at, $__timeFrom()) AND least(h.ended_at, $__timeTo()) + interval '1 hour'
            AND $__timeFilter(sampled_at) AND sampled_at BETWEEN h.started_at AND coalesce(h.ended_at, 'infinity')
            AND pci_address = ANY (ARRAY(SELECT pci_address FROM gpu_nodes WHERE topology_key = h.topology_key AND node_id = ANY (h.granted || h.used)))
        OFFSET 0
    ) s
    WHERE job_key = @job
    GROUP BY 1, h.host_key, pci_address
)
SELECT time, max(busy) AS highest, avg(busy) AS mean, min(busy) AS lowest FROM cards GROUP BY 1 ORDER BY 1;

-- # VRAM of a process
-- What each of the job's processes held on each of its GPUs.
SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), max(vram_bytes) AS highest, avg(vram_bytes) AS mean, min(vram_bytes) AS lowest
FROM process_samples
WHERE job_key = @job AND window_end BETWEEN $__timeFrom() AND $__timeTo()::timestamptz + interval '1 hour' AND $__timeFilter(sampled_at)
GROUP BY 1 ORDER BY 1;

-- # Top kernels
-- From the probe or an imported trace. Calls are exact; times are scaled up from a sample where estimated.
SELECT kernel, share, calls, total_ns, mean_ns, estimated FROM job_kernels WHERE job_key = @job ORDER BY total_ns DESC NULLS LAST LIMIT 25;
