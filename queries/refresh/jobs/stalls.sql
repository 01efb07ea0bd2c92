-- Keeps the stretches in which a job held memory on a GPU that did no work. Each window of samples is searched once.
-- Reads:  taken_job, job, job_host, stall_search, cache.stall_cursor, cache.stage, cache.card,
--         ledger.samples
-- Writes: stall_search, cache.stall, cache.stall_cursor, cache.stale_job

-- After an upgrade a long job has weeks to search. A turn takes two days of one host, or an hour of each of many.
INSERT INTO stall_search (job_key, host_key, basis, cards, since, until, has_more)
WITH share AS (
    SELECT job_key, host_key, h.used, j.started_at,
        coalesce(j.ended_at, j.last_seen_at + interval '3 minutes') AS last_at,
        greatest(interval '2 days' / count(*) OVER (PARTITION BY job_key), '1 hour') AS most,
        ARRAY(
            SELECT pci_address FROM cache.card WHERE topology_key = h.topology_key AND node_ids && h.used
            ORDER BY pci_address) AS cards
    FROM job j JOIN job_host h USING (job_key)
    WHERE h.used <> '{}' AND j.started_at IS NOT NULL
)
SELECT job_key, host_key, rule.basis, cards,
    lower(next.during), least(upper(next.during) + most, last_at), upper(next.during) + most < last_at
FROM share s, LATERAL (
    SELECT md5(ROW((SELECT version FROM cache.stage WHERE stage = 'jobs'), cards, used)::text)::uuid AS basis
) rule, LATERAL (
    SELECT coalesce(max(read_until), s.started_at) AS read_until
    FROM cache.stall_cursor WHERE (job_key, host_key, basis) = (s.job_key, s.host_key, rule.basis)
) done, LATERAL (
    SELECT during FROM ledger.samples
    WHERE host_key = s.host_key AND stored_on >= read_until::date - 1 AND upper(during) > read_until
    ORDER BY upper(during) LIMIT 1
) next
WHERE last_at - started_at >= rules.stall_after() - rules.sample_gap() AND lower(next.during) <= last_at;

INSERT INTO cache.stall_cursor (job_key, host_key, basis, read_until)
SELECT job_key, s.host_key, basis, (SELECT max(upper(during)) FROM rules.windows(s.host_key, since, until))
FROM stall_search s
WHERE EXISTS (SELECT FROM rules.windows(s.host_key, since, until))
ON CONFLICT (job_key, host_key) DO UPDATE SET basis = excluded.basis, read_until = excluded.read_until;

INSERT INTO cache.stale_job (job_key, since)
SELECT job_key, since FROM taken_job WHERE job_key IN (SELECT job_key FROM stall_search WHERE has_more)
ON CONFLICT DO NOTHING;

-- A stall that begins within the search is found again. An earlier one can only grow, since its samples may be gone.
DELETE FROM cache.stall old USING stall_search s
-- As an array, the keys are looked up one by one.
WHERE old.job_key = ANY (ARRAY(SELECT job_key FROM stall_search))
  AND (old.job_key, old.host_key) = (s.job_key, s.host_key) AND lower(old.during) BETWEEN s.since AND s.until;

-- Most jobs have no idle card in any of these samples, and need no closer look.
DELETE FROM stall_search s
WHERE NOT EXISTS (
    SELECT FROM rules.idle_cards(s.host_key, s.since, s.until) card WHERE card = ANY (s.cards)
    OFFSET 0); -- so that each host's windows are looked up in the index

-- Where the driver tells only how busy the whole card is, a partition is known to be idle only if all of them are.
INSERT INTO cache.stall (job_key, host_key, node_id, during, process_key)
SELECT s.job_key, s.host_key, node_id, during, process_key
FROM stall_search s, LATERAL (SELECT s.since - rules.stall_after() - rules.sample_gap() AS since) back, LATERAL (
    WITH load AS (
        SELECT topology_key, pci_address, sampled_at, busy_percent, partition_busy,
            lag(sampled_at) OVER card AS before_at
        FROM rules.card_samples(s.host_key, back.since, s.until)
        WHERE pci_address = ANY (s.cards)
        WINDOW card AS (PARTITION BY pci_address ORDER BY sampled_at)
    ), held AS (
        SELECT pci_address, node_id, sampled_at, min(process_key::text) AS process_key
        FROM rules.held_samples(s.host_key, back.since, s.until)
        WHERE job_key = s.job_key
        GROUP BY pci_address, node_id, sampled_at
        HAVING sum(vram_bytes) >= 512 << 20 -- A rank may keep a context on a GPU that it has no work for.
    ), paired AS MATERIALIZED ( -- so that it stays a full join, which is never planned as a quadratic loop
        SELECT * FROM load FULL JOIN held USING (pci_address, sampled_at)
    ), idle AS (
        SELECT node_id, sampled_at, process_key,
            (before_at = lag(sampled_at) OVER gpu AND sampled_at - before_at <= rules.sample_gap()) IS NOT TRUE
                AS is_first
        FROM paired
        WHERE node_id IS NOT NULL AND 0 = CASE WHEN partition_busy IS NULL THEN busy_percent ELSE (
            SELECT partition_busy[array_position(node_ids, node_id)] FROM cache.card
            WHERE (topology_key, pci_address) = (paired.topology_key, paired.pci_address)) END
        WINDOW gpu AS (PARTITION BY node_id ORDER BY sampled_at)
    ), numbered AS (
        SELECT *, count(*) FILTER (WHERE is_first) OVER (PARTITION BY node_id ORDER BY sampled_at) AS stretch FROM idle
    )
    SELECT node_id, tstzrange(min(sampled_at), max(sampled_at)) AS during, min(process_key)::uuid AS process_key
    FROM numbered
    GROUP BY node_id, stretch
    HAVING max(sampled_at) - min(sampled_at) >= rules.stall_after()
) found;

-- Those that overlap become one.
WITH old AS (
    -- As an array, the keys are looked up one by one.
    DELETE FROM cache.stall old USING stall_search s
    WHERE old.job_key = ANY (ARRAY(SELECT job_key FROM stall_search))
      AND (old.job_key, old.host_key) = (s.job_key, s.host_key)
      AND upper(old.during) >= s.since - rules.stall_after() - rules.sample_gap() - interval '10 minutes'
    RETURNING old.job_key, old.host_key, old.node_id, old.during, old.process_key
), compared AS (
    SELECT *, (lower(during) <= max(upper(during)) OVER earlier) IS NOT TRUE AS is_first
    FROM old
    WINDOW earlier AS (
        PARTITION BY job_key, host_key, node_id ORDER BY during ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), numbered AS (
    SELECT *, count(*) FILTER (WHERE is_first) OVER (PARTITION BY job_key, host_key, node_id ORDER BY during) AS stretch
    FROM compared
)
INSERT INTO cache.stall (job_key, host_key, node_id, during, process_key)
SELECT job_key, host_key, node_id, tstzrange(min(lower(during)), max(upper(during))), min(process_key::text)::uuid
FROM numbered
GROUP BY job_key, host_key, node_id, stretch;
