-- Keeps the stretches in which a card held memory that no process owned.
-- Needs:  sampled_host
-- Reads:  sampled_host, memory_reading, ledger.samples
-- Writes: memory_reading, disturbed_host, cache.stranded

-- A stretch begins on a card with no process, or when a process goes and its memory stays. Memory that appears
-- beside a process may be its own, since KFD does not count what is allocated through a render node.
INSERT INTO memory_reading (
    host_key, boot_id, topology_key, pci_address, sampled_at, unowned_bytes, is_stranded, can_begin, before_at, left_by)
WITH sample AS (
    SELECT h.host_key, since, boot_id, topology_key, pci_address, sampled_at, owned_bytes,
        vram_bytes - owned_bytes AS unowned_bytes, rules.is_stranded(vram_bytes, owned_bytes) AS is_stranded,
        lag(sampled_at) OVER card AS before_at,
        vram_bytes - owned_bytes - lag(vram_bytes - owned_bytes) OVER card AS rise
    FROM sampled_host h, LATERAL (
        SELECT coalesce(max(upper(during)), since) AS window_before
        FROM ledger.samples
        WHERE host_key = h.host_key AND stored_on >= since::date - 1
          AND upper(during) < since AND upper(during) > since - interval '1 hour'
    ) context, rules.card_memory(h.host_key, window_before, until)
    WHERE vram_bytes IS NOT NULL AND rules.has_gpus(topology_key)
    WINDOW card AS (PARTITION BY h.host_key, boot_id, pci_address ORDER BY sampled_at)
)
SELECT host_key, boot_id, topology_key, pci_address, sampled_at, unowned_bytes, is_stranded,
    (sampled_at >= since AND is_stranded
        AND (rules.is_vacant(owned_bytes) OR rise >= rules.uncounted_bytes() AND left_by IS NOT NULL)) IS TRUE,
    before_at, left_by
FROM sample s
LEFT JOIN LATERAL (
    -- Of the processes that are gone since the sample before, the one that held the most.
    SELECT (array_agg(process_key ORDER BY bytes DESC, process_key))[1] AS left_by
    FROM (
        SELECT process_key, sum(vram_bytes) AS bytes
        FROM rules.held_samples(s.host_key, s.before_at, s.sampled_at) held
        WHERE s.rise >= rules.dirty_bytes() / 2 AND s.is_stranded AND s.sampled_at - s.before_at <= rules.sample_gap()
          AND held.pci_address = s.pci_address AND held.sampled_at IN (s.before_at, s.sampled_at)
        GROUP BY process_key
        HAVING max(held.sampled_at) = s.before_at
    ) gone
    HAVING sum(bytes) >= s.rise / 2
) loss ON true;

-- The stored stretches that those samples bear on are made again. One that began before them is carried in as
-- its first and last samples and the last that did not rule it out, which may all have expired.
WITH read AS (
    SELECT host_key, boot_id, pci_address, array_agg(sampled_at) AS times
    FROM memory_reading GROUP BY host_key, boot_id, pci_address
), old AS (
    DELETE FROM cache.stranded s USING sampled_host h JOIN read USING (host_key)
    -- As an array, the hosts are looked up one by one.
    WHERE s.host_key = ANY (ARRAY(SELECT host_key FROM sampled_host))
      AND (s.host_key, s.boot_id, s.pci_address) = (h.host_key, read.boot_id, read.pci_address)
      AND s.cleared_at >= h.since AND (s.first_at < h.since OR s.first_at = ANY (read.times))
    RETURNING s.*, h.since, h.until
), disturbed AS (
    INSERT INTO disturbed_host (host_key, during) SELECT DISTINCT host_key, tstzrange(since, until, '[]') FROM old
)
INSERT INTO memory_reading (
    host_key, boot_id, topology_key, pci_address, sampled_at, unowned_bytes, is_stranded, can_begin, before_at, left_by)
SELECT host_key, boot_id, topology_key, pci_address, known.sampled_at, known.bytes, known.is_stranded, known.is_first,
    before_at, left_by
FROM old, LATERAL (
    VALUES (first_at, first_bytes, true, true), (last_at, last_bytes, true, false),
        (seen_until, last_bytes, NULL, false)
) known (sampled_at, bytes, is_stranded, is_first)
WHERE known.sampled_at < since;

-- Only a sample that rules the memory out ends a stretch, so one lasts through a gap and through later jobs.
WITH numbered AS (
    SELECT *, count(*) FILTER (WHERE NOT is_stranded) OVER (
        PARTITION BY host_key, boot_id, pci_address ORDER BY sampled_at
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS stretch
    FROM memory_reading
), stored AS (
    INSERT INTO cache.stranded (
        host_key, boot_id, pci_address, topology_key, before_at, left_by, first_bytes, last_bytes,
        first_at, last_at, seen_until, cleared_at)
    SELECT host_key, boot_id, pci_address,
        (array_agg(topology_key ORDER BY sampled_at) FILTER (WHERE can_begin))[1],
        (array_agg(before_at ORDER BY sampled_at) FILTER (WHERE can_begin))[1],
        (array_agg(left_by ORDER BY sampled_at) FILTER (WHERE can_begin))[1],
        (array_agg(unowned_bytes ORDER BY sampled_at) FILTER (WHERE can_begin))[1],
        (array_agg(unowned_bytes ORDER BY sampled_at DESC) FILTER (WHERE is_stranded))[1],
        min(sampled_at) FILTER (WHERE can_begin),
        max(sampled_at) FILTER (WHERE is_stranded),
        max(sampled_at) FILTER (WHERE is_stranded IS NOT false),
        coalesce(min(sampled_at) FILTER (WHERE NOT is_stranded), 'infinity')
    FROM numbered
    GROUP BY host_key, boot_id, pci_address, stretch
    HAVING bool_or(can_begin)
    RETURNING host_key
)
-- A stretch counts against its host only once it has lasted, which reaches back to the jobs of the minutes before.
INSERT INTO disturbed_host (host_key, during)
SELECT host_key, tstzrange(since - interval '5 minutes', until, '[]')
FROM sampled_host WHERE host_key IN (SELECT host_key FROM stored);
