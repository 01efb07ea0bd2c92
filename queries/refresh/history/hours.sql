-- Queues one week of the next few hosts, to have its hours computed again.
-- Reads:  taken_cursor, past_item, cache.coverage
-- Writes: past_item, cache.stale_host
INSERT INTO past_item (at, key)
WITH due AS (
    -- The hosts that the cursor has passed are done with its week, and wait for the one before.
    SELECT host_key, lower(covered) AS first_at, least(
        date_trunc('week', upper(covered)),
        before_at - CASE WHEN host_key < before_key THEN interval '0' ELSE interval '1 week' END) AS week
    FROM taken_cursor, cache.coverage
    WHERE part = 'hours'
), ranked AS (
    SELECT week, host_key, rank() OVER (ORDER BY week DESC) = 1 AS is_latest
    FROM due WHERE week + interval '1 week' > first_at
)
SELECT week, host_key FROM ranked WHERE is_latest ORDER BY host_key DESC LIMIT 10;

INSERT INTO cache.stale_host AS old (host_key, since, during)
SELECT key, now(), multirange(tstzrange(at, at + interval '1 week'))
FROM past_item, taken_cursor
WHERE part = 'hours'
ON CONFLICT (host_key) DO UPDATE SET since = least(old.since, excluded.since), during = old.during + excluded.during;
