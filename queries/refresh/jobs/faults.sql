-- Finds the grave errors and the resets of the cards that each job held, and the cards that vanished under it.
-- Reads:  job, job_host, process, held_card, cache.gpu, cache.card, cache.job_host, cache.topology_span,
--         ledger.topology, rules.grave_error_rise, rules.reset, page_fault
-- Writes: held_card, fault

-- Each process names its GPUs by its own topology, since KFD numbers its nodes anew when a card goes.
INSERT INTO held_card (job_key, host_key, pci_address, nodes, since, ended_at, until)
WITH hold AS (
    SELECT job_key, host_key, topology_key, granted AS nodes, j.started_at, j.last_seen_at, state
    FROM job j JOIN job_host USING (job_key)
    UNION
    SELECT job_key, host_key, topology_key, used, min(p.started_at), max(p.last_seen_at), state
    FROM job JOIN process p USING (job_key)
    GROUP BY job_key, host_key, topology_key, used, state
)
SELECT job_key, host_key, pci_address, array_agg(DISTINCT node_id), min(started_at),
    CASE WHEN state = 'ended' THEN max(last_seen_at) END,
    rules.fault_deadline(max(last_seen_at), state)
FROM hold, LATERAL (
    SELECT node_id, pci_address FROM cache.gpu WHERE topology_key = hold.topology_key AND node_id = ANY (hold.nodes)
    OFFSET 0 -- so that each GPU is looked up, and the fleet's are not scanned
) gpu
WHERE pci_address IS NOT NULL AND started_at IS NOT NULL AND last_seen_at IS NOT NULL
GROUP BY job_key, host_key, pci_address, state;

INSERT INTO fault (job_key, host_key, pci_address, seen_at, uncorrectable, deferred, has_vanished)
SELECT job_key, c.host_key, c.pci_address, seen_at, new_uncorrectable, new_deferred, false
FROM held_card c, LATERAL (
    SELECT * FROM rules.grave_error_rise
    WHERE host_key = c.host_key AND pci_address = c.pci_address AND seen_at BETWEEN c.since AND c.until
    OFFSET 0 -- so that each host's errors are looked up in the index
) e
-- Errors from a time when nobody was watching may be older than the job.
WHERE (unwatched_since < c.since) IS NOT TRUE
  -- So may those in its first reading, which belong to the job that had the GPU until then.
  AND NOT (seen_at < c.since + interval '10 seconds' AND EXISTS (
    SELECT FROM cache.job_host earlier
    WHERE earlier.host_key = c.host_key AND earlier.ended_at BETWEEN seen_at - interval '11 seconds' AND c.since
      AND earlier.job_key <> c.job_key AND earlier.used && c.nodes));

-- A reset that kills a job begins before that ends. One that begins later may be the site's, to clean the card.
INSERT INTO fault (job_key, host_key, pci_address, seen_at, has_vanished, was_reset, is_own_doing)
SELECT job_key, host_key, pci_address, began_at, false, true, EXISTS (
    SELECT FROM page_fault
    WHERE (job_key, host_key) = (c.job_key, c.host_key)
      AND happened_at BETWEEN began_at - interval '2 minutes' AND began_at)
FROM held_card c, LATERAL (
    SELECT DISTINCT began_at FROM rules.reset
    WHERE host_key = c.host_key AND pci_address = c.pci_address
      AND happened_at BETWEEN c.since AND c.until + rules.longest_reset()
) r
WHERE began_at BETWEEN c.since AND coalesce(c.ended_at + interval '2 seconds', c.until);

-- A card may leave KFD, or leave the PCI bus while KFD still lists it.
INSERT INTO fault (job_key, host_key, pci_address, seen_at, has_vanished)
WITH change AS MATERIALIZED ( -- so that topologies are compared only for these few
    SELECT c.job_key, c.host_key, c.pci_address, c.ended_at, span.position, span.topology_key, span.valid_from
    FROM held_card c, LATERAL (
        SELECT * FROM cache.topology_span
        WHERE host_key = c.host_key AND position > 1 AND valid_from > c.since AND valid_from <= c.until
        OFFSET 0 -- so that each host's topologies are looked up in the index
    ) span
), presence AS (
    SELECT c.job_key, c.host_key, c.pci_address, c.ended_at, c.valid_from AS seen_at,
        span.position - c.position AS step,
        EXISTS (SELECT FROM cache.card WHERE topology_key = span.topology_key AND pci_address = c.pci_address)
            AS in_kfd,
        on_bus, driver
    FROM change c
    JOIN cache.topology_span span ON span.host_key = c.host_key AND span.position >= c.position - 1
        AND span.valid_from <= c.valid_from + rules.driver_reload()
    CROSS JOIN LATERAL (
        SELECT count(*) > 0 AS on_bus, min(driver) AS driver
        FROM ledger.topology t, unnest(t.cards) card
        WHERE t.topology_key = span.topology_key AND rules.card_address(card.domain, card.location_id) = c.pci_address
    ) bus
), compared AS (
    SELECT job_key, host_key, pci_address, seen_at, ended_at,
        bool_or(in_kfd) FILTER (WHERE step = -1) AND NOT bool_or(in_kfd) FILTER (WHERE step = 0)
            OR bool_or(on_bus) FILTER (WHERE step = -1) AND NOT bool_or(on_bus) FILTER (WHERE step = 0) AS is_gone,
        bool_or(step > 0 AND in_kfd AND on_bus OR step >= 0 AND driver <> 'amdgpu') IS TRUE AS is_accounted_for
    FROM presence
    GROUP BY job_key, host_key, pci_address, seen_at, ended_at
)
SELECT job_key, host_key, pci_address, seen_at, true
FROM compared
-- Once the job is over, a card that is soon back or goes to a virtual machine was taken away on purpose.
WHERE is_gone AND (seen_at > ended_at AND is_accounted_for) IS NOT TRUE;
