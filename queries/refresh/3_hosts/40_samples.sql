-- Sums the samples that are to be counted, for each host and each job. A window may be up to six hours long.
CREATE TEMP TABLE sample_window ON COMMIT DROP AS
SELECT s.*
FROM (
    SELECT host_key, unnest(range_agg(tstzrange(greatest(hour, count_after + interval '1 microsecond'), hour + interval '7 hours'))) AS ends
    FROM slice WHERE count_after < hour + interval '7 hours' GROUP BY host_key
) wanted, LATERAL (
    SELECT host_key, topology_key, during, offset_ms, cards, processes FROM ledger.samples
    WHERE host_key = wanted.host_key AND stored_on >= lower(ends)::date - 1
      AND upper(during) >= lower(ends) AND upper(during) < upper(ends) AND lower(during) < upper(ends) - interval '6 hours'
    OFFSET 0
) s;
ANALYZE sample_window (host_key, topology_key);

-- Fewer windows than before means that retention has dropped some, so the old figures stand.
UPDATE slice SET
    count_after = CASE WHEN count_after > '-infinity' OR found.windows >= coalesce(slice.windows, 0) THEN count_after END,
    windows = CASE WHEN count_after > '-infinity' THEN slice.windows + found.windows ELSE greatest(slice.windows, found.windows) END,
    counted_until = greatest(slice.counted_until, found.counted_until)
FROM (
    SELECT host_key, hour, count(ended_at) FILTER (WHERE ended_at > count_after) AS windows, max(ended_at) AS counted_until
    FROM slice LEFT JOIN (SELECT host_key, hour, upper(during) AS ended_at FROM sample_window, rules.hours_of(during) hour) w USING (host_key, hour)
    WHERE count_after IS NOT NULL GROUP BY host_key, hour
) found
WHERE found.host_key = slice.host_key AND found.hour = slice.hour;

CREATE TEMP TABLE reading ON COMMIT DROP AS
WITH series AS MATERIALIZED (
    -- A sample stands for the time between two of its window, or for 10 s if it is alone.
    SELECT row_number() OVER () AS series, host_key, model, pci_address AS card, during, offset_ms, busy_percent,
        coalesce(offset_ms[cardinality(offset_ms)]::float8 / nullif(cardinality(offset_ms) - 1, 0), 10000) AS weight
    FROM sample_window w, LATERAL (
        SELECT model, pci_address, busy_percent
        FROM unnest(cards) JOIN cache.card ON pci_address = rules.card_address(domain, location_id) AND topology_key = w.topology_key OFFSET 0
    ) card
)
SELECT series, r.host_key, hour, model, card, at, weight, least(percent, 100) / 100::float8 AS busy
FROM (
    SELECT *, upper(during) AS ended_at, lower(during) + unnest(offset_ms) * interval '1 millisecond' AS at, unnest(busy_percent) AS percent FROM series
) r
JOIN slice ON slice.host_key = r.host_key AND hour = date_trunc('hour', at)
WHERE percent >= 0 AND ended_at > count_after;

CREATE TEMP TABLE use ON COMMIT DROP AS
SELECT host_key, hour, card, holder, piece, share
FROM (SELECT host_key, card, holder, piece, sum(share) AS share FROM hold, unnest(touched) piece GROUP BY 1, 2, 3, 4) alike, rules.hours_of(piece) hour;
CREATE INDEX ON use (host_key, hour, card);

CREATE TEMP TABLE load ON COMMIT DROP AS
WITH job_reading AS (
    -- The driver has no figure for a partition, so a card's load is spread over those of its partitions that are in use.
    SELECT host_key, hour, holder, model, weight * share AS weight, least(busy / least(sum(share) OVER (PARTITION BY series, at), 1), 1) AS busy
    FROM reading JOIN use USING (host_key, hour, card) WHERE piece @> at
), summed AS (
    SELECT host_key, hour, host_key AS holder, model, sum(round(weight)) AS sampled, sum(round(weight * busy)) AS busy, NULL AS histogram
    FROM reading GROUP BY host_key, hour, model
    UNION ALL
    SELECT host_key, hour, holder, model, sum(round(weight)), sum(round(weight * busy)),
        rules.histogram(greatest(ceil(16 * busy), 1)::integer, sum(round(weight))::bigint)
    FROM job_reading GROUP BY host_key, hour, holder, model, greatest(ceil(16 * busy), 1)
), memory AS (
    SELECT host_key, holder, model, node_id, at, sum(bytes::float8) AS bytes, max(ended_at) AS ended_at
    FROM (
        SELECT host_key, holder, model, node_id, alive, upper(during) AS ended_at,
            lower(during) + unnest(offset_ms) * interval '1 millisecond' AS at, unnest(vram_bytes) AS bytes
        FROM (SELECT host_key, topology_key, during, offset_ms, p.* FROM sample_window, unnest(processes) p OFFSET 0) series
        JOIN (SELECT host_key, pid, start_ticks, holder, during AS alive FROM stretch) process USING (host_key, pid, start_ticks),
            LATERAL (SELECT model FROM cache.gpu WHERE topology_key = series.topology_key AND node_id = series.node_id OFFSET 0) gpu
    ) unnested
    WHERE bytes >= 0 AND alive @> at
    GROUP BY host_key, holder, model, node_id, at
)
SELECT host_key, hour, holder, model, part.*
FROM summed, LATERAL (VALUES ('sampled', sampled, histogram), ('busy', busy, NULL)) part (measure, amount, histogram)
UNION ALL
SELECT m.host_key, hour, holder, model, 'vram', least(max(bytes), 2 ^ 52), NULL
FROM memory m JOIN slice ON slice.host_key = m.host_key AND hour = date_trunc('hour', at) AND ended_at > count_after
GROUP BY m.host_key, hour, holder, model;
