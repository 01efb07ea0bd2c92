-- Sums the samples that are to be counted, for each host and each job.
CREATE TEMP TABLE sample_window ON COMMIT DROP AS
SELECT hour, s.* FROM slice, LATERAL (
    SELECT host_key, topology_key, during, offset_ms, cards, processes FROM ledger.samples
    WHERE host_key = slice.host_key AND stored_on >= hour::date - 1
      AND upper(during) BETWEEN greatest(hour, count_after + interval '1 microsecond') AND hour + interval '2 hours'
      AND lower(during) < hour + interval '1 hour'
    OFFSET 0
) s
WHERE count_after IS NOT NULL;

-- Fewer windows than before means that retention has dropped some, so the old figures stand.
UPDATE slice SET
    count_after = CASE WHEN count_after > '-infinity' OR found.windows >= coalesce(slice.windows, 0) THEN count_after END,
    windows = CASE WHEN count_after > '-infinity' THEN slice.windows + found.windows ELSE greatest(slice.windows, found.windows) END,
    counted_until = greatest(slice.counted_until, found.counted_until)
FROM (
    SELECT host_key, hour, count(during) AS windows, max(upper(during)) AS counted_until
    FROM slice LEFT JOIN sample_window USING (host_key, hour) WHERE count_after IS NOT NULL GROUP BY host_key, hour
) found
WHERE found.host_key = slice.host_key AND found.hour = slice.hour;
DELETE FROM sample_window w USING slice WHERE slice.host_key = w.host_key AND slice.hour = w.hour AND count_after IS NULL;
ANALYZE sample_window (host_key, hour, topology_key);

CREATE TEMP TABLE load ON COMMIT DROP AS
WITH series AS MATERIALIZED (
    -- A sample stands for the time between two of its window, or for 10 s if it is alone.
    SELECT row_number() OVER () AS series, host_key, hour, model, pci_address AS card, lower(during) AS began, offset_ms, busy_percent,
        coalesce(offset_ms[cardinality(offset_ms)]::float8 / nullif(cardinality(offset_ms) - 1, 0), 10000) AS weight
    FROM sample_window w, LATERAL (
        SELECT model, pci_address, busy_percent
        FROM unnest(cards) JOIN cache.card ON pci_address = rules.card_address(domain, location_id) AND topology_key = w.topology_key OFFSET 0
    ) card
), reading AS MATERIALIZED (
    SELECT series, host_key, hour, model, card, at, weight, least(percent, 100) / 100::float8 AS busy
    FROM (SELECT *, began + unnest(offset_ms) * interval '1 millisecond' AS at, unnest(busy_percent) AS percent FROM series) unnested
    WHERE percent >= 0 AND at >= hour AND at < hour + interval '1 hour'
), job_reading AS (
    -- The driver has no figure for a partition, so a card's load is spread over those of its partitions that are in use.
    SELECT host_key, hour, holder, r.model, weight * share AS weight,
        least(busy / least(sum(share) OVER (PARTITION BY series, at), 1), 1) AS busy
    FROM reading r JOIN hold USING (host_key, hour, card) WHERE touched @> at
), memory AS (
    SELECT w.host_key, w.hour, holder, w.topology_key, node_id, at, sum(bytes)::float8 AS bytes
    FROM (SELECT host_key, hour, topology_key, during, offset_ms, p.* FROM sample_window, unnest(processes) p OFFSET 0) w
    JOIN stretch USING (host_key, hour, pid, start_ticks),
        LATERAL (SELECT lower(w.during) + unnest(offset_ms) * interval '1 millisecond' AS at, unnest(vram_bytes) AS bytes) unnested
    WHERE bytes >= 0 AND at >= hour AND at < hour + interval '1 hour' AND stretch.during @> at
    GROUP BY 1, 2, 3, 4, 5, 6
)
SELECT host_key, hour, host_key AS holder, model, sum(round(weight))::bigint AS sampled, sum(round(weight * busy))::bigint AS busy,
    NULL::bigint[] AS histogram, NULL::bigint AS peak_vram_bytes
FROM reading GROUP BY host_key, hour, model
UNION ALL
SELECT host_key, hour, holder, model, sum(round(weight))::bigint, sum(round(weight * busy))::bigint,
    rules.histogram(greatest(ceil(16 * busy), 1)::integer, sum(round(weight))::bigint), NULL
FROM job_reading GROUP BY host_key, hour, holder, model, greatest(ceil(16 * busy), 1)
UNION ALL
SELECT host_key, hour, holder, model, 0, 0, NULL, least(bytes, 2 ^ 62)::bigint
FROM (SELECT host_key, hour, holder, topology_key, node_id, max(bytes) AS bytes FROM memory GROUP BY 1, 2, 3, 4, 5) peak,
    LATERAL (SELECT model FROM cache.gpu WHERE topology_key = peak.topology_key AND node_id = peak.node_id OFFSET 0) gpu;
