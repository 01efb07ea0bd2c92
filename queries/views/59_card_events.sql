-- What the driver logged of its cards, and the state of their links.

-- A fault names a pid, which may be that of a process that has just died. If no collector saw that process, the fault
-- is taken for that of the job that was granted the card, unless another had a part of it then or just before.
CREATE OR REPLACE VIEW rules.card_event AS
SELECT e.host_key, e.boot_id, e.sequence, rules.card_address(e.domain, e.location_id) AS pci_address, e.happened_at,
    e.event, e.logged_pid, e.part, e.address, e.count, named.process_key,
    coalesce(named.job_key, holder.job_key) AS job_key
FROM ledger.card_event e
LEFT JOIN LATERAL (
    SELECT process_key, job_key FROM ledger.process p JOIN cache.process c USING (process_key)
    WHERE (p.host_key, p.pid, p.boot_id) = (e.host_key, e.logged_pid, e.boot_id)
      AND c.started_at <= e.happened_at + interval '2 seconds'
      AND (c.ended_at < e.happened_at - rules.fault_delay()) IS NOT TRUE
    ORDER BY p.start_ticks DESC LIMIT 1
) named ON true
LEFT JOIN LATERAL (
    SELECT (array_agg(job_key))[1] AS job_key
    FROM cache.job_host h JOIN cache.card c USING (topology_key)
    WHERE e.event = 'page_fault' AND named.process_key IS NULL AND h.host_key = e.host_key
      AND c.pci_address = rules.card_address(e.domain, e.location_id) AND c.node_ids && (h.granted || h.used)
      AND h.started_at <= e.happened_at
      AND coalesce(h.ended_at, (SELECT last_seen_at + interval '1 minute' FROM rules.job WHERE job_key = h.job_key))
        >= e.happened_at - rules.fault_delay()
    HAVING count(*) = 1
       AND bool_and(c.node_ids <@ h.granted AND (h.ended_at < e.happened_at - interval '2 seconds') IS NOT TRUE)
) holder ON true;

-- Each line on a reset, with when that reset began. In a hive only the first card logs that, and each one its end.
CREATE OR REPLACE VIEW rules.reset AS
SELECT host_key, boot_id, rules.card_address(domain, location_id) AS pci_address, happened_at, event, coalesce((
    SELECT happened_at FROM ledger.card_event began
    WHERE (began.host_key, began.boot_id, began.event) = (e.host_key, e.boot_id, 'reset_began')
      AND began.sequence <= e.sequence AND began.happened_at >= e.happened_at - rules.longest_reset()
    ORDER BY (began.domain, began.location_id) = (e.domain, e.location_id) DESC, began.sequence DESC LIMIT 1
), happened_at) AS began_at
FROM ledger.card_event e
WHERE event IN ('reset_began', 'reset_succeeded', 'reset_failed');

CREATE OR REPLACE VIEW gpu_events AS
SELECT h.cluster, h.host, e.host_key, pci_address, happened_at, event,
    rules.event_in_words(event, part, address, count) AS detail,
    logged_pid AS pid, process_key, (SELECT job_id FROM cache.job WHERE job_key = e.job_key) AS job_id, job_key,
    part, address, count
FROM rules.card_event e JOIN ledger.host h USING (host_key);

CALL rules.describe('gpu_events',
    'The faults, resets and errors that the driver wrote to the kernel''s log. They are kept for good. '
    'The card is NULL where the driver named none.', $$
    happened_at: When it was logged.
    event: page_fault; retry_page_fault, which a process may survive; ring_timeout; reset_began, reset_succeeded or \
        reset_failed; fatal_error; correctable_errors, uncorrectable_errors or deferred_errors. A gap is \
        records_lost, if the kernel overwrote them unread, or events_left_out of a flood.
    detail: The same in plain words.
    pid: The process that the driver named. If process_key is NULL, no collector saw it, and the job is only the one \
        that had the card to itself.
    part: The hub, ring or block, in the driver's word.
    address: Of the page.
    count: How many errors, records or events.
$$);

-- The readings of links that were worse than they had been in that boot, or than those of a card of the same model.
-- A board on which every card has a link that is down is only wired so. The first condition is that of an index.
CREATE OR REPLACE VIEW rules.degraded_link AS
SELECT host_key, boot_id, rules.card_address(domain, location_id) AS pci_address, bus, read_at AS since, (
        SELECT read_at FROM ledger.card_links
        WHERE (host_key, boot_id, bus, location_id, domain) = (l.host_key, l.boot_id, l.bus, l.location_id, l.domain)
          AND (uptime_ns, read_at) > (l.uptime_ns, l.read_at)
        ORDER BY uptime_ns, read_at LIMIT 1
    ) AS until,
    CASE bus WHEN 'xgmi' THEN format('%s of %s xGMI links down', down, up + down)
        ELSE format('a PCIe link of %s while busy, where %s were seen', rules.tally(up, 'lane'), best)
    END AS words
FROM ledger.card_links l, LATERAL (
    SELECT max(up) AS best, count(DISTINCT (domain, location_id)) AS cards
    FROM ledger.card_links peer
    WHERE (peer.host_key, peer.boot_id, peer.bus) = (l.host_key, l.boot_id, l.bus) AND (
        SELECT count(DISTINCT model) < 2 FROM cache.host JOIN cache.card USING (topology_key)
        WHERE host_key = l.host_key AND pci_address IN (
            rules.card_address(l.domain, l.location_id), rules.card_address(peer.domain, peer.location_id)))
) peers
WHERE (down > 0 OR bus = 'pcie' AND up < 16) AND (best > up OR down > 0 AND cards = 1);

CREATE OR REPLACE VIEW gpu_links AS
SELECT h.cluster, h.host, host_key, rules.card_address(domain, location_id) AS pci_address, bus, read_at AS seen_at,
    up, down
FROM ledger.card_links JOIN ledger.host h USING (host_key);

CALL rules.describe('gpu_links',
    'The state of each card''s links, when a collector first read it and at each change.', $$
    bus: xgmi, or pcie. An idle card may narrow its PCIe link, so that is read only while the card is busy.
    seen_at: When it was first read so.
    up: xGMI links that are up, or PCIe lanes.
    down: xGMI links that are down; NULL for PCIe.
$$);
