-- Which GPUs vanished, moved, were swapped, erred or were reset, and which jobs were on them?
-- jobs are those that used the card in the hour before. A card's errors and resets are summed for each day.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    100::integer AS top,                -- how many rows
    NULL::text AS cluster               -- only this cluster
), event AS (
    SELECT cluster, host, host_key, pci_address, changed_at AS first_at, changed_at AS at, change AS event,
        CASE change WHEN 'moved' THEN after || ' from ' || before ELSE concat_ws(' to ', before, after) END AS detail
    FROM gpu_changes WHERE change IN ('vanished', 'moved', 'swapped')
    UNION ALL
    SELECT cluster, host, host_key, pci_address, min(seen_at), max(seen_at), 'erred',
        format('%s uncorrectable, %s correctable', sum(new_uncorrectable), sum(new_correctable))
    FROM gpu_errors WHERE new_correctable > 0 OR new_uncorrectable > 0
    GROUP BY cluster, host, host_key, pci_address, seen_at::date
    UNION ALL
    SELECT cluster, host, host_key, pci_address, min(happened_at), max(happened_at), 'reset',
        format('%s succeeded, %s failed', count(*) FILTER (WHERE event = 'reset_succeeded'),
            count(*) FILTER (WHERE event = 'reset_failed'))
    FROM gpu_events WHERE event IN ('reset_began', 'reset_succeeded', 'reset_failed')
    GROUP BY cluster, host, host_key, pci_address, happened_at::date
), latest AS (
    SELECT event.* FROM event, asked
    WHERE at >= since AND at < until + 1 AND (asked.cluster IS NULL OR event.cluster = asked.cluster)
    ORDER BY at DESC, host, pci_address LIMIT (SELECT top FROM asked)
)
SELECT date_trunc('second', at) AS at, cluster, host, pci_address, event, detail, (
    SELECT coalesce(string_agg(DISTINCT label, ' '), '')
    FROM job_cards c JOIN job_hosts j USING (job_key, job_id, host_key) JOIN jobs USING (job_key, job_id)
    WHERE host_key = latest.host_key AND c.pci_address = latest.pci_address AND c.used
      AND j.started_at <= at AND coalesce(j.ended_at, 'infinity') >= first_at - interval '1 hour'
      AND last_seen_at >= first_at - interval '1 hour'
) AS jobs
FROM latest
ORDER BY latest.at DESC, host, pci_address;
