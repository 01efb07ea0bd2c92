-- Each reading of a card's RAS counters, beside the one before it in the same boot.
CREATE OR REPLACE VIEW rules.error_reading AS
SELECT e.host_key, rules.card_address(e.domain, e.location_id) AS pci_address, e.read_at AS seen_at,
    e.correctable, e.uncorrectable, e.deferred,
    rules.rise(before.correctable, e.correctable) AS new_correctable,
    rules.rise(before.uncorrectable, e.uncorrectable) AS new_uncorrectable,
    rules.rise(before.deferred, e.deferred) AS new_deferred,
    (e.correctable, e.uncorrectable, e.deferred, e.retired_pages) IS DISTINCT FROM
        (before.correctable, before.uncorrectable, before.deferred, before.retired_pages) AS is_change,
    -- The errors may be from any time since the counters were last read. A run reads them a last time as it ends.
    CASE WHEN e.unchanged_at_ns IS NOT NULL THEN rules.wall_time(e.unchanged_at_ns, e.uptime_ns, e.read_at)
        WHEN before.run_id <> e.run_id THEN greatest(
            before.read_at, (SELECT read_at FROM ledger.run WHERE (host_key, run_id) = (e.host_key, before.run_id)))
    END AS unwatched_since,
    e.retired_pages
FROM ledger.error_counts e
LEFT JOIN LATERAL (
    SELECT run_id, read_at, correctable, uncorrectable, deferred, retired_pages
    FROM ledger.error_counts
    WHERE (host_key, boot_id, domain, location_id) = (e.host_key, e.boot_id, e.domain, e.location_id)
      AND (uptime_ns, run_id, seq) < (e.uptime_ns, e.run_id, e.seq)
    ORDER BY uptime_ns DESC, run_id DESC, seq DESC LIMIT 1
) before ON true;

-- The readings at which a counter rose. The first condition of each view is that of an index.
CREATE OR REPLACE VIEW rules.error_rise AS
SELECT * FROM rules.error_reading
WHERE (correctable > 0 OR uncorrectable > 0 OR deferred > 0)
  AND (new_correctable > 0 OR new_uncorrectable > 0 OR new_deferred > 0);

CREATE OR REPLACE VIEW rules.grave_error_rise AS
SELECT * FROM rules.error_reading
WHERE (uncorrectable > 0 OR deferred > 0) AND (new_uncorrectable > 0 OR new_deferred > 0);
