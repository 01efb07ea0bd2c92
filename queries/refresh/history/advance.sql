-- Moves the cursor past those items. If there were none, its part is done.
-- Reads:  taken_cursor, past_item
-- Writes: cache.history
UPDATE cache.history
SET before_at = last.at, before_key = last.key, moved_at = now()
FROM (SELECT at, key FROM past_item ORDER BY at, key LIMIT 1) last
WHERE part = (SELECT part FROM taken_cursor);

DELETE FROM cache.history WHERE part = (SELECT part FROM taken_cursor) AND NOT EXISTS (SELECT FROM past_item);
