-- # Job
SELECT concat_ws(' · ', label, job_name, user_name, cluster,
        to_char(started_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI')) AS __text,
    job_key::text AS __value
FROM jobs
WHERE @id = '' OR job_id = trim(@id) OR array_id = trim(@id) OR label = trim(@id)
ORDER BY started_at DESC NULLS LAST, job_key LIMIT 200;

-- # Summary
-- An empty cell is unknown.
SELECT cluster, job_name, user_name, account, state, started_at, last_seen_at, cardinality(hosts) AS hosts,
    rank_count AS ranks, gpu_count AS gpus_granted, gpus_used
FROM jobs WHERE job_key = @job;

-- # Verdict
-- A job is clean only if it was watched and did not fail. The cause lies with the job, the site or the hardware.
SELECT verdict, cause, summary FROM job_verdicts WHERE job_key = @job;

-- # Findings
-- What went wrong, and the line that mends it. A finding that follows another is mended with that one.
SELECT severity, code, follows, basis, evidence, CASE WHEN follows IS NULL THEN fix END AS fix
FROM job_findings WHERE job_key = @job
ORDER BY min(priority) OVER (PARTITION BY coalesce(follows, code)), coalesce(follows, code), priority, code;

-- # Errors of its cards
-- The rise of the RAS counters while it ran.
SELECT host, host_key, pci_address, uncorrectable, correctable, deferred
FROM job_errors WHERE job_key = @job ORDER BY uncorrectable DESC, host, pci_address LIMIT 200;

-- # From grant to use
-- Each GPU that the job was granted, saw or used.
SELECT host, host_key, node_id, granted, accessible, hsa_index, hip_index, touched AS used, used_by_ranks, hidden_by
FROM job_visibility
WHERE job_key = @job AND (granted OR used OR hip_index IS NOT NULL)
ORDER BY used AND granted, host, node_id LIMIT 1000;

-- # Busy
-- Over the job's cards. Where the driver has no figure for a partition, a shared card includes others' work.
WITH cards AS (
    SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), avg(busy_percent) AS busy
    FROM job_load
    WHERE job_key = @job AND $__timeFilter(sampled_at)
        AND window_end BETWEEN $__timeFrom() AND $__timeTo()::timestamptz + interval '1 hour'
    GROUP BY time, host_key, pci_address
)
SELECT time, max(busy) AS highest, avg(busy) AS mean, min(busy) AS lowest FROM cards GROUP BY time ORDER BY time;

-- # VRAM
-- What the job's processes held together on each of its GPUs.
WITH held AS (
    SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), avg(vram_bytes) AS vram
    FROM job_memory
    WHERE job_key = @job AND $__timeFilter(sampled_at)
        AND window_end BETWEEN $__timeFrom() AND $__timeTo()::timestamptz + interval '1 hour'
    GROUP BY time, host_key, node_id
)
SELECT time, max(vram) AS highest, avg(vram) AS mean, min(vram) AS lowest FROM held GROUP BY time ORDER BY time;

-- # Heat
-- Its cards' hotspots. This and the next two need gpu_metrics.
WITH cards AS (
    SELECT $__timeGroupAlias(sampled_at, $__interval, NULL),
        max(hotspot_celsius) AS figure
    FROM job_load
    WHERE job_key = @job AND $__timeFilter(sampled_at)
        AND window_end BETWEEN $__timeFrom() AND $__timeTo()::timestamptz + interval '1 hour'
    GROUP BY time, host_key, pci_address
)
SELECT time, max(figure) AS highest, avg(figure) AS mean, min(figure) AS lowest FROM cards GROUP BY time ORDER BY time;

-- # Clock
-- Over its cards.
WITH cards AS (
    SELECT $__timeGroupAlias(sampled_at, $__interval, NULL),
        avg(clock_mhz) AS figure
    FROM job_load
    WHERE job_key = @job AND $__timeFilter(sampled_at)
        AND window_end BETWEEN $__timeFrom() AND $__timeTo()::timestamptz + interval '1 hour'
    GROUP BY time, host_key, pci_address
)
SELECT time, max(figure) AS highest, avg(figure) AS mean, min(figure) AS lowest FROM cards GROUP BY time ORDER BY time;

-- # Throttling
-- For how much of the time heat or power held its cards back.
WITH cards AS (
    SELECT $__timeGroupAlias(sampled_at, $__interval, NULL),
        avg(greatest(heat_throttled_percent, power_throttled_percent)) AS figure
    FROM job_load
    WHERE job_key = @job AND $__timeFilter(sampled_at)
        AND window_end BETWEEN $__timeFrom() AND $__timeTo()::timestamptz + interval '1 hour'
    GROUP BY time, host_key, pci_address
)
SELECT time, max(figure) AS highest, avg(figure) AS mean, min(figure) AS lowest FROM cards GROUP BY time ORDER BY time;

-- # Faults and resets
SELECT happened_at AS time, concat_ws(': ', host, pci_address, detail) AS text
FROM job_timeline WHERE job_key = @job AND (event = 'page_fault' OR event LIKE 'reset%') AND $__timeFilter(happened_at)
ORDER BY happened_at LIMIT 100;

-- # No data
-- What was not recorded of the job. While a gap matters, the lack of a finding proves nothing.
SELECT host, host_key, started_at, ended_at, cause, matters
FROM job_gaps WHERE job_key = @job ORDER BY matters DESC, started_at, host LIMIT 200;

-- # Top kernels
-- From the probe or an imported trace. Calls are exact; times are scaled up from a sample where estimated.
-- A graph is timed as a whole, so the time of the graph_calls is unknown.
SELECT kernel, share, calls, total_ns, mean_ns, estimated, graph_calls
FROM job_kernels WHERE job_key = @job ORDER BY total_ns DESC NULLS LAST, graph_calls DESC LIMIT 25;
