-- Sums how busy the cards were and what they drew, for each host and each job.
-- Needs:  sample_window
-- Reads:  sample_window, hold, reading, card_use, job_load_sum
-- Writes: card_use, job_load_sum, amount
INSERT INTO amount (host_key, hour, holder, model, measure, amount)
SELECT host_key, hour, host_key, model, measure, amount
FROM (
    SELECT host_key, hour, model, sum(round(weight)) FILTER (WHERE busy IS NOT NULL) AS sampled,
        sum(round(weight * busy)) AS busy, sum(energy) AS energy
    FROM reading GROUP BY host_key, hour, model
) summed, LATERAL (VALUES ('sampled', sampled), ('busy', busy), ('energy', energy)) part (measure, amount);

INSERT INTO card_use (host_key, hour, card, part, holder, during, share, is_touched, is_alone)
SELECT host_key, hour, card, part, holder, piece, share, is_touched,
    (max(upper(piece)) OVER earlier > lower(piece) OR lead(lower(piece)) OVER in_turn < upper(piece)) IS NOT TRUE
FROM hold, LATERAL (VALUES (touched, true), (granted - touched, false)) held (times, is_touched),
    unnest(times) piece, rules.hours_of(piece) hour
WHERE host_key IN (SELECT host_key FROM sample_window)
WINDOW in_turn AS (PARTITION BY host_key, hour, card ORDER BY piece),
    earlier AS (in_turn ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING);

INSERT INTO job_load_sum (
    window_id, host_key, hour, holder, model, card, is_whole, sixteenths, sampled, busy, energy,
    working, clock, judged, by_heat, by_power, hottest, hot_since)
WITH used AS NOT MATERIALIZED ( -- so that only the samples of shared cards are sorted
    SELECT * FROM reading JOIN card_use USING (host_key, hour, card) WHERE during @> at
), split AS (
    SELECT *, share AS touched_share, 1 AS payers FROM used WHERE is_alone
    UNION ALL
    SELECT *, sum(share) FILTER (WHERE is_touched) OVER of_card,
        -- Jobs that share one GPU pay alike, and those that only hold it pay only if none uses it.
        CASE WHEN is_touched THEN count(*) FILTER (WHERE is_touched) OVER of_gpu
            WHEN NOT bool_or(is_touched) OVER of_gpu THEN count(*) OVER of_gpu END
    FROM used WHERE NOT is_alone
    WINDOW of_gpu AS (PARTITION BY window_id, series, at, part), of_card AS (PARTITION BY window_id, series, at)
), held AS (
    -- Where the driver has no figure for a partition, the card's load is spread over those that are in use.
    SELECT window_id, host_key, hour, holder, model, card, at, weight, share, is_touched, energy, payers,
        clock, hotspot, by_heat, by_power,
        CASE WHEN NOT is_touched THEN 0
            WHEN partition_busy[part] >= 0 THEN rules.busy(partition_busy[part])
            WHEN busy IS NOT NULL THEN least(busy / least(touched_share, 1), 1)
        END AS own_busy,
        CASE WHEN partition_busy IS NULL THEN busy
            ELSE (SELECT avg(rules.busy(percent)) FROM unnest(partition_busy) percent) END AS card_busy
    FROM split
    OFFSET 0 -- so that each of these is worked out once
)
SELECT window_id, host_key, hour, holder, model, card, min(share) = 1,
    CASE WHEN is_touched AND own_busy IS NOT NULL THEN greatest(ceil(16 * own_busy), 1)::integer END AS sixteenths,
    sum(round(weight * share)), sum(round(weight * share * own_busy)),
    sum(floor(energy * least(share * rules.draw(own_busy) / rules.draw(card_busy), 1) / payers)),
    sum(working), sum(working * clock), sum(working) FILTER (WHERE by_heat >= 0 OR by_power >= 0),
    sum(round(working * by_heat / 100)), sum(round(working * by_power / 100)),
    max(hotspot) FILTER (WHERE working > 0), min(at) FILTER (WHERE working > 0 AND by_heat > 0)
FROM held, LATERAL (SELECT CASE WHEN own_busy >= 0.5 AND clock > 0 THEN round(weight) END AS working) busy_time
GROUP BY window_id, host_key, hour, holder, model, card, sixteenths;

INSERT INTO amount (host_key, hour, holder, model, measure, amount, histogram)
SELECT host_key, hour, holder, model, measure, amount, histogram
FROM (
    SELECT host_key, hour, holder, model, sixteenths, sum(sampled) AS sampled, sum(busy) AS busy, sum(energy) AS energy
    FROM job_load_sum
    GROUP BY host_key, hour, holder, model, sixteenths
) summed, LATERAL (VALUES
    ('sampled', sampled, rules.histogram(coalesce(sixteenths, 1), sampled::bigint)),
    ('busy', busy, NULL),
    ('energy', energy, NULL)) part (measure, amount, histogram)
WHERE sixteenths IS NOT NULL OR measure = 'energy';
