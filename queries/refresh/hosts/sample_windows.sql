-- Fetches the windows of samples that are to be counted. A window may be up to six hours long.
-- Nothing says who held a card after a host's last heartbeat, so a window waits for one that is no older.
-- Reads:  slice, sample_window, stale_hours, ledger.samples
-- Writes: sample_window, slice
INSERT INTO sample_window (window_id, host_key, topology_key, during, offset_ms, cards, processes, sensors)
WITH wanted AS (
    SELECT host_key, unnest(range_agg(
        tstzrange(greatest(hour, count_after + interval '1 microsecond'), hour + interval '7 hours'))) AS ends
    FROM slice WHERE count_after < hour + interval '7 hours'
    GROUP BY host_key
)
SELECT row_number() OVER (), host_key, topology_key, during, offset_ms, cards, processes, sensors
FROM wanted JOIN stale_hours s USING (host_key), LATERAL (
    SELECT topology_key, during, offset_ms, cards, processes, sensors
    FROM ledger.samples
    WHERE host_key = wanted.host_key AND stored_on >= lower(ends)::date - 1
      AND upper(during) >= lower(ends) AND upper(during) < least(upper(ends), rules.confirms_until(s.known))
      AND lower(during) < upper(ends) - interval '6 hours'
    OFFSET 0 -- so that the times choose the partitions and bound the index scan
) stored;

-- Fewer windows than before means that retention has dropped some, so the old figures stand.
-- That is not so where a clock was set back, and windows that were counted now wait for a heartbeat again.
WITH found AS (
    SELECT host_key, hour, count(ended_at) FILTER (WHERE ended_at > count_after) AS windows,
        max(ended_at) AS counted_until
    FROM slice LEFT JOIN (
        SELECT host_key, hour, upper(during) AS ended_at FROM sample_window, rules.hours_of(during) hour
    ) in_hour USING (host_key, hour)
    WHERE count_after IS NOT NULL
    GROUP BY host_key, hour
), judged AS (
    SELECT found.*, count_after > '-infinity' AS is_added,
        (found.windows < slice.windows AND slice.counted_until < rules.confirms_until(s.known)) IS TRUE AS lacks_some
    FROM found JOIN slice USING (host_key, hour) JOIN stale_hours s USING (host_key)
)
UPDATE slice
SET count_after = CASE WHEN is_added OR NOT lacks_some THEN count_after END,
    windows = CASE WHEN is_added THEN slice.windows + judged.windows
        WHEN lacks_some THEN slice.windows
        ELSE judged.windows END,
    counted_until = CASE WHEN is_added OR lacks_some THEN greatest(slice.counted_until, judged.counted_until)
        ELSE judged.counted_until END
FROM judged
WHERE (judged.host_key, judged.hour) = (slice.host_key, slice.hour);
