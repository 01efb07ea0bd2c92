-- What has happened to the host's hardware and to its collector, newest first.
WITH hardware AS (
    SELECT valid_from, count(*) AS cards,
        concat_ws(', ', concat_ws(' ', model, compute_partition, memory_partition),
            'firmware ' || fw_version, 'driver ' || driver_version) AS kind
    FROM gpu_history
    WHERE host_key = @host
    GROUP BY valid_from, kind
), runs AS (
    SELECT *, lag(boot_id) OVER (ORDER BY started_at) AS boot_before FROM collector_runs WHERE host_key = @host
), gaps AS (
    SELECT upper(during) AS started_at, upper(during) - lower(during) AS missed FROM host_gaps WHERE host_key = @host
)
SELECT valid_from AS at,
    CASE WHEN valid_from = min(valid_from) OVER () THEN 'Hardware first seen' ELSE 'Hardware changed' END AS what,
    string_agg(cards || ' × ' || kind, '; ' ORDER BY kind) AS detail
FROM hardware
GROUP BY valid_from
UNION ALL
SELECT started_at, CASE WHEN boot_id <> boot_before THEN 'Host rebooted' ELSE 'Collector started' END,
    concat_ws('; ',
        CASE WHEN missed >= interval '5 seconds' THEN 'no data for ' || date_trunc('second', missed) END,
        nullif(dropped_facts + dropped_detail, 0) || ' messages dropped',
        'version ' || nullif(version, ''))
FROM runs LEFT JOIN gaps USING (started_at)
UNION ALL
SELECT seen_at, 'Hardware errors',
    format('%s: %s correctable, %s uncorrectable%s', pci_address, new_correctable, new_uncorrectable,
        ', ' || nullif(new_deferred, 0) || ' deferred')
FROM gpu_errors WHERE host_key = @host AND greatest(new_correctable, new_uncorrectable, new_deferred) > 0
UNION ALL
(
    SELECT happened_at, 'The driver logged', concat_ws(': ', pci_address, detail ||
        coalesce(', by job ' || (SELECT label FROM jobs WHERE job_key = e.job_key), ''))
    FROM gpu_events e WHERE host_key = @host AND event NOT LIKE '%\_errors'
    ORDER BY happened_at DESC LIMIT 12 -- which leaves room for the rest
)
UNION ALL
SELECT started_at, 'Cannot read ' || source, coalesce(error, '') FROM source_failures WHERE host_key = @host
ORDER BY at DESC, what
LIMIT 26 -- one more than is shown
