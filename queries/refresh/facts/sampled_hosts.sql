-- Picks the samples to search for stranded memory: the new windows, and after one that comes late, those that
-- overtook it.
-- Reads:  mark, cache.stranded
-- Writes: sampled_host, cache.stranded_cursor
WITH wanted AS (
    SELECT host_key, min(lower(during)) AS since, max(upper(during)) AS until
    FROM mark WHERE kind = 'samples'
    GROUP BY host_key
), moved AS (
    INSERT INTO cache.stranded_cursor AS old (host_key, read_until) SELECT host_key, until FROM wanted
    ON CONFLICT (host_key) DO UPDATE SET read_until = greatest(old.read_until, excluded.read_until)
    RETURNING host_key, read_until
)
INSERT INTO sampled_host (host_key, since, until)
SELECT host_key, since, read_until
FROM wanted JOIN moved USING (host_key)
-- Most hosts have no such memory, and need no closer look.
WHERE (SELECT true FROM cache.stranded WHERE host_key = wanted.host_key AND cleared_at >= since LIMIT 1)
   OR EXISTS (
        SELECT FROM rules.card_memory_bounds(wanted.host_key, since, read_until)
        WHERE rules.is_stranded(most_bytes, least_owned_bytes))
    AND EXISTS (
        SELECT FROM rules.card_memory(wanted.host_key, since, read_until)
        WHERE rules.is_stranded(vram_bytes, owned_bytes));
