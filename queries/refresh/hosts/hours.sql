-- Picks the hours to compute, newest first. Those that would make this turn long go back on the queue.
-- Reads:  taken_host, host_coverage, changed_stretch, stale_hours, slice, cache.hour, ledger.samples
-- Writes: stale_hours, slice, cache.stale_host
INSERT INTO stale_hours (host_key, since, hours, covered, known, for_samples)
WITH moved AS (
    SELECT host_key, range_agg(piece) AS during,
        range_agg(piece) FILTER (WHERE kind IN ('topology', 'use', 'grant', 'unused')) AS for_samples
    FROM changed_stretch, unnest(rules.difference(during, was_during)) piece
    GROUP BY host_key
)
SELECT host_key, since, rules.whole_hours(rules.whole_hours(known + was_known) * changed), covered, known,
    taken_host.during + coalesce(for_samples, '{}') + confirmed
        -- A run that lands after a later one, or whose clock is set, changes what is known of the past.
        + rules.difference(known, was_known) * multirange(tstzrange(NULL, upper(was_known)))
FROM taken_host
JOIN host_coverage USING (host_key)
LEFT JOIN moved USING (host_key)
CROSS JOIN LATERAL (
    SELECT multirange(range_merge(covered)) AS known, multirange(range_merge(was_covered)) AS was_known
) bounds
CROSS JOIN LATERAL (
    -- The windows that have waited for these heartbeats, or whose last second was counted without them.
    -- If a clock was set back, they are those that must wait again.
    SELECT coalesce(range_agg(during), '{}') AS confirmed
    FROM least(upper(known), upper(was_known)) earlier, ledger.samples
    WHERE host_key = taken_host.host_key AND upper(known) <> upper(was_known) AND stored_on >= earlier::date - 1
      AND upper(during) >= earlier AND upper(during) < rules.confirms_until(known + was_known)
) waiting
CROSS JOIN LATERAL (
    SELECT taken_host.during + coalesce(moved.during, '{}') + confirmed
        + rules.difference(covered, was_covered) + rules.difference(known, was_known) AS changed
) news;

INSERT INTO slice (host_key, hour, covered, known, windows, counted_until, count_after)
SELECT host_key, hour, covered * whole, known * whole, was.windows, was.counted_until,
    -- Samples mostly come in order and are added to the hour. Any change before the last one counted starts it again.
    CASE WHEN NOT known && whole THEN NULL
        WHEN was.windows IS NULL OR lower(for_samples * whole) <= was.counted_until THEN '-infinity'
        WHEN for_samples && whole THEN coalesce(was.counted_until, '-infinity')
    END
FROM stale_hours s
CROSS JOIN LATERAL (
    SELECT generate_series(upper(piece) - interval '1 hour', lower(piece), '-1 hour') AS hour
    FROM (SELECT piece FROM unnest(hours) piece ORDER BY piece DESC) pieces
    -- The hosts that are far behind share 500 hours.
    LIMIT (SELECT 500 / greatest(count(*), 1) FROM stale_hours WHERE upper(hours) - lower(hours) > interval '2 hours')
) newest
CROSS JOIN tstzmultirange(tstzrange(hour, hour + interval '1 hour')) whole
LEFT JOIN LATERAL (
    SELECT windows, counted_until FROM cache.hour WHERE host_key = s.host_key AND hour = newest.hour LIMIT 1
) was ON true;

INSERT INTO cache.stale_host (host_key, since, during)
SELECT host_key, since, hours * tstzmultirange(tstzrange(NULL, earliest))
FROM stale_hours JOIN (SELECT host_key, min(hour) AS earliest FROM slice GROUP BY host_key) done USING (host_key)
WHERE lower(hours) < earliest;
