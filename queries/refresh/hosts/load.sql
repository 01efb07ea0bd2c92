-- Sums how busy the cards were, for each host and each job.
-- Reads:  sample_window, slice, hold, reading, card_use, cache.card
-- Writes: reading, card_use, amount
INSERT INTO reading (series, host_key, hour, model, card, at, weight, busy)
WITH series AS MATERIALIZED ( -- so that a card is looked up once for each window, and not for each sample
    -- A sample stands for the time between two of its window, or for 10 s if it is alone.
    SELECT row_number() OVER () AS series, host_key, model, pci_address AS card, during, offset_ms, busy_percent,
        coalesce(offset_ms[cardinality(offset_ms)]::float8 / nullif(cardinality(offset_ms) - 1, 0), 10000) AS weight
    FROM sample_window w, LATERAL (
        SELECT model, pci_address, busy_percent
        FROM unnest(cards)
        JOIN cache.card ON topology_key = w.topology_key AND pci_address = rules.card_address(domain, location_id)
        OFFSET 0 -- so that each topology is looked up, and the fleet's are not scanned
    ) card
), sample AS (
    SELECT series, host_key, model, card, weight, upper(during) AS ended_at,
        lower(during) + unnest(offset_ms) * interval '1 millisecond' AS at, unnest(busy_percent) AS percent
    FROM series
)
SELECT series, sample.host_key, hour, model, card, at, weight, least(percent, 100) / 100::float8
FROM sample JOIN slice ON slice.host_key = sample.host_key AND hour = date_trunc('hour', at)
WHERE percent >= 0 AND ended_at > count_after;

INSERT INTO amount (host_key, hour, holder, model, measure, amount)
SELECT host_key, hour, host_key, model, measure, amount
FROM (
    SELECT host_key, hour, model, sum(round(weight)) AS sampled, sum(round(weight * busy)) AS busy
    FROM reading GROUP BY host_key, hour, model
) summed, LATERAL (VALUES ('sampled', sampled), ('busy', busy)) part (measure, amount);

INSERT INTO card_use (host_key, hour, card, holder, during, share)
SELECT host_key, hour, card, holder, piece, share
FROM (
    SELECT host_key, card, holder, piece, sum(share) AS share
    FROM hold, unnest(touched) piece
    WHERE host_key IN (SELECT host_key FROM sample_window)
    GROUP BY host_key, card, holder, piece
) alike, rules.hours_of(piece) hour;

-- The driver has no figure for a partition, so a card's load is spread over those of its partitions that are in use.
INSERT INTO amount (host_key, hour, holder, model, measure, amount, histogram)
WITH job_reading AS (
    SELECT host_key, hour, holder, model, weight * share AS weight,
        least(busy / least(sum(share) OVER (PARTITION BY series, at), 1), 1) AS busy
    FROM reading JOIN card_use USING (host_key, hour, card)
    WHERE during @> at
), summed AS (
    SELECT host_key, hour, holder, model, greatest(ceil(16 * busy), 1)::integer AS sixteenths,
        sum(round(weight)) AS sampled, sum(round(weight * busy)) AS busy
    FROM job_reading
    GROUP BY host_key, hour, holder, model, sixteenths
)
SELECT host_key, hour, holder, model, measure, amount, histogram
FROM summed, LATERAL (VALUES
    ('sampled', sampled, rules.histogram(sixteenths, sampled::bigint)),
    ('busy', busy, NULL)) part (measure, amount, histogram);
