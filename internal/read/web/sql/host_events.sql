-- What has happened to the host's hardware and to its collector, newest first.
WITH hardware AS (
    SELECT valid_from, count(*) AS cards, concat_ws(' ', model, compute_partition, memory_partition) || coalesce(', firmware ' || fw_version, '')
        || coalesce(', driver ' || driver_version, '') AS kind
    FROM gpu_history WHERE host_key = @host GROUP BY 1, 3
), runs AS (
    SELECT *, lag(boot_id) OVER by_start AS boot_before, lag(last_heartbeat_at) OVER by_start AS heard_before
    FROM collector_runs WHERE host_key = @host WINDOW by_start AS (ORDER BY started_at)
)
SELECT valid_from AS at, CASE WHEN valid_from = min(valid_from) OVER () THEN 'Hardware first seen' ELSE 'Hardware changed' END AS what,
    string_agg(cards || ' × ' || kind, '; ' ORDER BY kind) AS detail
FROM hardware GROUP BY valid_from
UNION ALL
SELECT started_at, CASE WHEN boot_id <> boot_before THEN 'Host rebooted' ELSE 'Collector started' END,
    concat_ws('; ', CASE WHEN started_at >= heard_before + interval '5 seconds' THEN 'no data for ' || date_trunc('second', started_at - heard_before) END,
        nullif(dropped_facts + dropped_detail, 0) || ' messages dropped', 'version ' || nullif(version, ''))
FROM runs
UNION ALL
SELECT seen_at, 'Hardware errors', format('%s: %s correctable, %s uncorrectable', pci_address, new_correctable, new_uncorrectable)
FROM gpu_errors WHERE host_key = @host AND new_correctable + new_uncorrectable > 0
UNION ALL
SELECT started_at, 'Cannot read ' || source, coalesce(error, '') FROM source_failures WHERE host_key = @host
ORDER BY at DESC, what
LIMIT 25
