-- Takes the cursor that is next: topologies first, then whichever is least far back in time, and the tidying last.
-- None moves until the other stages have done all that was last queued, so new work waits behind one batch at most.
-- Reads:  cache.history, rules.queues
-- Writes: taken_cursor
INSERT INTO taken_cursor (part, stages, before_at, before_key)
SELECT part, stages, before_at, before_key
FROM cache.history
WHERE ((SELECT oldest_at FROM rules.queues) <= (SELECT max(moved_at) FROM cache.history)) IS NOT TRUE
ORDER BY part = 'topologies' DESC, part = 'derivations', before_at DESC, part
LIMIT 1
FOR UPDATE SKIP LOCKED;
