-- Unnesting is the cost here, so each view keeps its window's bounds: filter on host and
-- window_end, and only the windows that are wanted are opened.

CREATE OR REPLACE VIEW gpu_samples AS
SELECT h.cluster, h.host, s.host_key, s.topology_key,
    rules.card_address(card.domain, card.location_id) AS pci_address,
    lower(s.during) + t.offset_ms * interval '1 millisecond' AS sampled_at,
    nullif(t.busy, -1) AS busy_percent,
    rules.card_vram(t.vram, (SELECT model FROM cache.card c WHERE topology_key = s.topology_key
        AND pci_address = rules.card_address(card.domain, card.location_id))) AS vram_bytes,
    nullif(t.power, -1) AS power_watts, upper(s.during) AS window_end,
    -- A subscript costs nothing unless its column is read.
    nullif(hotspot_celsius[i], -1) AS hotspot_celsius, nullif(memory_celsius[i], -1) AS memory_celsius,
    nullif(clock_mhz[i], -1) AS clock_mhz, nullif(memory_clock_mhz[i], -1) AS memory_clock_mhz,
    nullif(memory_busy_percent[i], -1) AS memory_busy_percent, nullif(joules[i], -1) AS energy_joules,
    nullif(by_power[i], -1) AS power_throttled_percent,
    rules.by_heat(by_chip_heat[i], by_memory_heat[i], by_regulator_heat[i], by_prochot[i]) AS heat_throttled_percent,
    nullif(by_chip_heat[i], -1) AS chip_throttled_percent, nullif(by_memory_heat[i], -1) AS memory_throttled_percent,
    nullif(by_regulator_heat[i], -1) AS regulator_throttled_percent,
    nullif(by_prochot[i], -1) AS prochot_throttled_percent,
    rules.partitions_at(partition_busy, i, cardinality(s.offset_ms)) AS partition_busy_percent
FROM ledger.samples s JOIN ledger.host h USING (host_key), unnest(s.cards, s.sensors) card,
    LATERAL (
        SELECT unnest(s.offset_ms) AS offset_ms, generate_subscripts(s.offset_ms, 1) AS i,
            unnest(card.busy_percent) AS busy, unnest(card.vram_bytes) AS vram, unnest(card.power_watts) AS power
    ) t;

CREATE OR REPLACE VIEW gpu_traffic AS
SELECT h.cluster, h.host, s.host_key, rules.card_address(card.domain, card.location_id) AS pci_address,
    upper(s.during) AS window_end, pcie_replays, xgmi_read_kb, xgmi_written_kb
FROM ledger.samples s JOIN ledger.host h USING (host_key), unnest(s.cards, s.sensors) card
WHERE num_nonnulls(pcie_replays, xgmi_read_kb, xgmi_written_kb) > 0;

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
    deferred, new_deferred, retired_pages
FROM rules.error_reading JOIN ledger.host USING (host_key)
WHERE is_change;

DO $do$
DECLARE
    meanings constant text := $$
        sampled_at: When it was read.
        window_end: The end of the two-minute window that holds the sample. Filtering on it is fast.
        busy_percent: How busy the whole card was.
        vram_bytes: Memory in use. An MI300A's own figure is NULL.
        hotspot_celsius, memory_celsius: Temperatures. This and the columns after it need gpu_metrics.
        clock_mhz, memory_clock_mhz: The first is the mean of the card's dies.
        memory_busy_percent: How busy its memory controller was.
        energy_joules: The rise of its counter since the sample before; NULL where that wrapped or began again. On an \
            MI250X, one of the two cards reports for both.
        power_throttled_percent: For how much of that time its power limit held it back. An MI200 tells only of the \
            instant, as 0 or 100.
        heat_throttled_percent: The greatest of the next four.
        chip_throttled_percent, memory_throttled_percent, regulator_throttled_percent: The same for the heat of each.
        prochot_throttled_percent: The same for a signal from the board.
        partition_busy_percent: For a divided card, how busy each of its nodes was, in their order.
        pcie_replays: Packets that were sent again in the window.
        xgmi_read_kb, xgmi_written_kb: What went over all its xGMI links in the window.
        retired_pages: Pages of its memory that the driver no longer uses. They outlast a reboot.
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
    CALL rules.describe('gpu_traffic', 'What went over each card''s links in two minutes, if it tells.', meanings);
    CALL rules.describe('process_samples',
        'Each process''s memory and evicted time on the GPUs that it uses, every 10 s. Filter it by job.', meanings);
    CALL rules.describe('gpu_errors',
        'Each card''s RAS error counters, at the first reading of a boot and at every change. '
        'They belong to the card, never to one partition.', meanings);
END $do$;
