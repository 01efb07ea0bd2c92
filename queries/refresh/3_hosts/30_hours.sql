-- Picks the hours to compute, newest first. Those that would make this turn long go back on the queue.
CREATE TEMP TABLE slice ON COMMIT DROP AS
WITH dirty AS MATERIALIZED (
    SELECT host_key, since, covered, known, host.during + coalesce(for_samples, '{}') AS for_samples,
        rules.whole_hours(rules.whole_hours(known + was_known) * (
            host.during + coalesce(moved.during, '{}') + rules.difference(covered, was_covered) + rules.difference(known, was_known))) AS hours
    FROM host LEFT JOIN moved USING (host_key),
        LATERAL (SELECT multirange(range_merge(covered)) AS known, multirange(range_merge(was_covered)) AS was_known) bounds
), picked AS (
    SELECT host_key, hour, tstzmultirange(tstzrange(hour, hour + interval '1 hour')) AS whole
    FROM dirty, LATERAL (
        SELECT generate_series(upper(piece) - interval '1 hour', lower(piece), '-1 hour') AS hour
        FROM (SELECT piece FROM unnest(hours) piece ORDER BY piece DESC) pieces
        LIMIT (SELECT 500 / greatest(count(*), 1) FROM dirty WHERE upper(hours) - lower(hours) > interval '2 hours')
    ) newest
), put_back AS (
    INSERT INTO cache.stale_host (host_key, since, during)
    SELECT host_key, since, hours * tstzmultirange(tstzrange(NULL, earliest))
    FROM dirty JOIN (SELECT host_key, min(hour) AS earliest FROM picked GROUP BY host_key) done USING (host_key)
    WHERE lower(hours) < earliest
)
SELECT host_key, hour, covered * whole AS covered, known * whole AS known, was.windows, was.counted_until,
    -- Samples mostly come in order and are added to the hour. Any change before the last one counted starts it again.
    CASE WHEN NOT known && whole THEN NULL
        WHEN was.windows IS NULL OR lower(for_samples * whole) <= was.counted_until THEN '-infinity'
        WHEN for_samples && whole THEN coalesce(was.counted_until, '-infinity')
    END AS count_after
FROM picked JOIN dirty USING (host_key)
LEFT JOIN LATERAL (SELECT windows, counted_until FROM cache.hour WHERE host_key = picked.host_key AND hour = picked.hour LIMIT 1) was ON true;
-- The planner cannot size what is unnested, and may loop over this table for every sample.
CREATE INDEX ON slice (host_key, hour);
ANALYZE slice (host_key, hour, count_after);
