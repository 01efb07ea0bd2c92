-- Unnesting is the cost here, so each view keeps its window's bounds: filter on host and
-- window_end, and only the windows that are wanted are opened.

CREATE OR REPLACE VIEW gpu_samples AS
SELECT h.cluster, h.host, s.host_key, s.topology_key,
    rules.card_address(card.domain, card.location_id) AS pci_address,
    lower(s.during) + t.offset_ms * interval '1 millisecond' AS sampled_at,
    nullif(t.busy, -1) AS busy_percent, nullif(t.vram, -1) AS vram_bytes, nullif(t.power, -1) AS power_watts,
    upper(s.during) AS window_end
FROM ledger.samples s JOIN ledger.host h USING (host_key), unnest(s.cards) card,
    LATERAL (
        SELECT unnest(s.offset_ms) AS offset_ms, unnest(card.busy_percent) AS busy,
            unnest(card.vram_bytes) AS vram, unnest(card.power_watts) AS power
    ) t;

CREATE OR REPLACE VIEW node_samples AS
SELECT h.cluster, h.host, s.host_key, s.topology_key, node.node_id,
    lower(s.during) + t.offset_ms * interval '1 millisecond' AS sampled_at,
    nullif(t.vram, -1) AS vram_bytes, upper(s.during) AS window_end
FROM ledger.samples s JOIN ledger.host h USING (host_key), unnest(s.nodes) node,
    LATERAL (SELECT unnest(s.offset_ms) AS offset_ms, unnest(node.vram_bytes) AS vram) t;

CREATE OR REPLACE VIEW process_samples AS
SELECT p.job_id, p.job_key, p.cluster, p.host, p.host_key, p.pid, p.process_key, p.rank, p.topology_key,
    series.node_id, lower(s.during) + t.offset_ms * interval '1 millisecond' AS sampled_at,
    t.vram AS vram_bytes, nullif(t.evicted, -1) AS evicted_ms, upper(s.during) AS window_end
FROM rules.process p
JOIN ledger.samples s ON s.host_key = p.host_key AND s.boot_id = p.boot_id
    AND upper(s.during) BETWEEN p.started_at - interval '1 hour' AND p.last_seen_at + interval '1 hour'
JOIN unnest(s.processes) series ON series.pid = p.pid AND series.start_ticks = p.start_ticks,
    LATERAL (
        SELECT unnest(s.offset_ms) AS offset_ms, unnest(series.vram_bytes) AS vram,
            unnest(series.evicted_ms) AS evicted
    ) t
WHERE t.vram >= 0;

CREATE OR REPLACE VIEW gpu_errors AS
SELECT cluster, host, host_key, pci_address, seen_at, correctable, uncorrectable, new_correctable, new_uncorrectable,
    deferred, new_deferred
FROM rules.error_reading JOIN ledger.host USING (host_key)
WHERE is_change;

DO $do$
DECLARE
    meanings constant text := $$
        sampled_at: When it was read.
        window_end: The end of the two-minute window that holds the sample. Filtering on it is fast.
        busy_percent: How busy the whole card was. The driver has no figure for a partition.
        vram_bytes: Memory in use.
        power_watts: What the whole card drew. On an MI250X, one of the two cards reports for both.
        evicted_ms: For how long the process's queues on this GPU had been evicted, since it opened the driver.
        seen_at: When the counters were first read at these values.
        correctable, uncorrectable: RAS errors since the driver was loaded, over all of the card's blocks.
        deferred: Further errors that left poisoned memory; NULL if the driver or the collector does not count them.
        new_correctable, new_uncorrectable, new_deferred: The rise since the reading before; NULL for a boot's first.
    $$;
BEGIN
    CALL rules.describe('gpu_samples',
        'Each card''s load every 10 s, also between jobs. '
        'These figures belong to the card, never to one partition.', meanings);
    CALL rules.describe('node_samples',
        'The VRAM in use on each GPU every 10 s, where the driver is AMD''s own build, which tells it. '
        'For a partition the driver repeats the whole card''s figure.', meanings);
    CALL rules.describe('process_samples',
        'Each process''s memory and evicted time on the GPUs that it uses, every 10 s. Filter it by job.', meanings);
    CALL rules.describe('gpu_errors',
        'Each card''s RAS error counters, at the first reading of a boot and at every change. '
        'They belong to the card, never to one partition.', meanings);
END $do$;
