-- Adds to each job's record of how its cards ran, and compares each card with its peers, window by window.
-- Reads:  taken_host, slice, job_load_sum, hour_change, cache.job
-- Writes: cache.card_hour, disturbed_job
WITH recounted AS (
    SELECT host_key, hour FROM slice WHERE count_after = '-infinity' OR isempty(known)
)
DELETE FROM cache.card_hour
-- As arrays, the keys are looked up in the index. A join alone could scan all hours.
WHERE host_key = ANY (ARRAY(SELECT host_key FROM recounted)) AND hour = ANY (ARRAY(SELECT hour FROM recounted))
  AND hour >= (SELECT min(hour) FROM recounted) AND (host_key, hour) IN (TABLE recounted);

WITH own AS (
    SELECT window_id, host_key, hour, holder, model, card, bool_and(is_whole) AS is_whole, sum(working) AS working,
        sum(clock) AS clock, coalesce(sum(judged), 0) AS judged, coalesce(sum(by_heat), 0) AS by_heat,
        coalesce(sum(by_power), 0) AS by_power, max(hottest) AS hottest, min(hot_since) AS hot_since
    FROM job_load_sum WHERE working > 0
    GROUP BY window_id, host_key, hour, holder, model, card
), peers AS (
    -- A card's clock depends on its work, so it is compared only within a job. Its power is compared with all.
    SELECT *,
        array_agg(clock / working) FILTER (WHERE is_whole) OVER (
            PARTITION BY window_id, hour, model, holder ORDER BY clock / working DESC
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS clocks,
        array_agg(by_power / judged) FILTER (WHERE judged > 0) OVER (
            PARTITION BY window_id, hour, model ORDER BY by_power / nullif(judged, 0)
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS limited,
        min(card) OVER of_model <> max(card) OVER of_model AS has_neighbour
    FROM own
    WINDOW of_model AS (PARTITION BY window_id, hour, model)
), compared AS (
    SELECT *,
        CASE WHEN is_whole AND cardinality(clocks) > 1 THEN clocks[(cardinality(clocks) + 1) / 2] END AS usual_clock,
        CASE WHEN has_neighbour THEN coalesce(limited[(cardinality(limited) + 1) / 2], 0) ELSE 0 END AS usual_limit
    FROM peers
), stored AS (
    INSERT INTO cache.card_hour AS old (
        host_key, hour, holder, model, card, working, clock, judged, by_heat, by_power, lone_power,
        own_clock, peer_clock, hottest, hot_since)
    SELECT host_key, hour, holder, model, card, sum(working), sum(clock), sum(judged), sum(by_heat), sum(by_power),
        sum(round(greatest(by_power - usual_limit * judged, 0))),
        coalesce(sum(clock) FILTER (WHERE usual_clock IS NOT NULL), 0),
        coalesce(sum(round(working * usual_clock)), 0), max(hottest), min(hot_since)
    FROM compared
    GROUP BY host_key, hour, holder, model, card
    ON CONFLICT (host_key, hour, holder, model, card) DO UPDATE
    SET working = old.working + excluded.working, clock = old.clock + excluded.clock,
        judged = old.judged + excluded.judged, by_heat = old.by_heat + excluded.by_heat,
        by_power = old.by_power + excluded.by_power, lone_power = old.lone_power + excluded.lone_power,
        own_clock = old.own_clock + excluded.own_clock, peer_clock = old.peer_clock + excluded.peer_clock,
        hottest = greatest(old.hottest, excluded.hottest), hot_since = least(old.hot_since, excluded.hot_since)
    RETURNING host_key, hour, holder,
        by_heat > 0 OR 10 * lone_power > judged OR 20 * peer_clock > 21 * own_clock AS is_odd
)
-- A running job is judged with each window anyway, though perhaps before this step. That is soon enough if all is well.
INSERT INTO disturbed_job (job_key, since)
SELECT job_key, min(since)
FROM (SELECT host_key, hour, holder, bool_or(is_odd) AS is_odd FROM stored GROUP BY host_key, hour, holder) news
JOIN hour_change c USING (host_key, hour, holder) JOIN taken_host USING (host_key)
WHERE sign > 0 AND job_key IS NOT NULL AND (is_odd OR (SELECT NOT is_open FROM cache.job WHERE job_key = c.job_key))
GROUP BY job_key;
