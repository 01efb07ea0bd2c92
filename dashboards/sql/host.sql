-- # Host
SELECT host || ' · ' || cluster AS __text, host_key::text AS __value FROM hosts ORDER BY host, cluster;

-- # Collector
-- Nothing is known of a silent host since its last heartbeat.
SELECT state, last_heartbeat_at, version, cards, gpu_nodes, dropped_facts, dropped_detail,
    array_to_string(failing_sources, ', ') AS failing_sources
FROM hosts WHERE host_key = @host;

-- # Findings
-- What is wrong with the host now, or lately was.
SELECT severity, code, basis, evidence, fix FROM host_findings WHERE host_key = @host ORDER BY priority, code;

-- # Busy
-- Each whole card.
SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), pci_address AS metric, avg(busy_percent) AS value
FROM gpu_samples WHERE host_key = @host AND window_end >= $__timeFrom() AND $__timeFilter(sampled_at)
GROUP BY time, pci_address ORDER BY time, pci_address;

-- # VRAM
-- In use on each card.
SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), pci_address AS metric, max(vram_bytes) AS value
FROM gpu_samples WHERE host_key = @host AND window_end >= $__timeFrom() AND $__timeFilter(sampled_at)
GROUP BY time, pci_address ORDER BY time, pci_address;

-- # Power
-- On an MI250X, one of the two cards reports for both.
SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), pci_address AS metric, avg(power_watts) AS value
FROM gpu_samples WHERE host_key = @host AND window_end >= $__timeFrom() AND $__timeFilter(sampled_at)
GROUP BY time, pci_address ORDER BY time, pci_address;

-- # Heat
-- Each card's hotspot. This and the next two need gpu_metrics.
SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), pci_address AS metric, max(hotspot_celsius) AS value
FROM gpu_samples WHERE host_key = @host AND window_end >= $__timeFrom() AND $__timeFilter(sampled_at)
GROUP BY time, pci_address ORDER BY time, pci_address;

-- # Clock
-- The mean of each card's dies.
SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), pci_address AS metric, avg(clock_mhz) AS value
FROM gpu_samples WHERE host_key = @host AND window_end >= $__timeFrom() AND $__timeFilter(sampled_at)
GROUP BY time, pci_address ORDER BY time, pci_address;

-- # Throttling
-- For how much of the time heat or power held each card back.
SELECT $__timeGroupAlias(sampled_at, $__interval, NULL), pci_address AS metric,
    avg(greatest(heat_throttled_percent, power_throttled_percent)) AS value
FROM gpu_samples WHERE host_key = @host AND window_end >= $__timeFrom() AND $__timeFilter(sampled_at)
GROUP BY time, pci_address ORDER BY time, pci_address;

-- # Faults and resets
SELECT happened_at AS time, concat_ws(': ', pci_address, detail) AS text
FROM gpu_events WHERE host_key = @host AND event IN ('page_fault', 'reset_began') AND $__timeFilter(happened_at)
ORDER BY happened_at DESC LIMIT 100;

-- # Cards
-- As the host last reported them.
SELECT pci_address, model, compute_partition, memory_partition, numa_node, hive_id::text, vram_bytes,
    fw_version, vbios_version, driver_version
FROM gpus WHERE host_key = @host ORDER BY pci_address;

-- # GPUs now
-- Whether each GPU or partition is used, granted or free. It is unknown where nothing shows that.
SELECT node_id, pci_address, state, host_reason FROM gpu_occupancy WHERE host_key = @host ORDER BY node_id;

-- # Jobs
-- Those on the host in this period, with their KFD nodes. One whose end was not seen counts until it was last seen.
SELECT label AS job_id, job_key, job_name, user_name, state, h.started_at, h.ended_at,
    number_list(granted) AS granted, number_list(used) AS used
FROM job_hosts h JOIN jobs USING (job_key, job_id)
WHERE host_key = @host AND h.started_at <= $__timeTo() AND coalesce(h.ended_at, 'infinity') >= $__timeFrom()
    AND (state = 'running' OR last_seen_at >= $__timeFrom())
ORDER BY h.started_at DESC LIMIT 200;

-- # Error counters
-- Each card's RAS counters, at the first reading of a boot and at every change.
SELECT seen_at, pci_address, correctable, uncorrectable, deferred, new_correctable, new_uncorrectable, new_deferred
FROM gpu_errors WHERE host_key = @host ORDER BY seen_at DESC, pci_address LIMIT 100;
