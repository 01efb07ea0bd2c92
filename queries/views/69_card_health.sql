-- The private views behind the findings on hosts, which the findings on their jobs read too.

-- The stretches in which a collector could not tell who held a card's memory.
CREATE OR REPLACE VIEW rules.owners_unknown AS
SELECT host_key, rules.time_from(started_at, CASE WHEN NOT is_open THEN greatest(known_until, started_at) END) AS during
FROM source_failures
WHERE is_blind OR source = 'samples';

-- Each stretch of stranded memory, with the job that left it if that is known.
CREATE OR REPLACE VIEW rules.stranded AS
SELECT s.host_key, s.boot_id, s.pci_address, card.node_ids, s.first_at, s.last_at, s.seen_until, s.cleared_at,
    s.first_bytes, s.last_bytes,
    s.last_at - s.first_at >= interval '3 minutes' AS has_lasted,
    leaver.job_key AS left_by, leaver.used AS left_on, leaver.ended_at AS left_at, j.scheduler,
    coalesce('It was left by ' || rules.job_called(j.scheduler, j.job_id, j.job_name, j.account) || '.',
        'Who left it is not known.') AS blame
FROM cache.stranded s
JOIN cache.card card USING (topology_key, pci_address)
LEFT JOIN LATERAL (
    SELECT c.job_key, p.used, c.ended_at
    FROM cache.process c JOIN ledger.process p USING (process_key)
    WHERE process_key = s.left_by
    UNION ALL
    -- No sample shows the memory of a job that took it in its last seconds. It is the only one that ended just then.
    SELECT (array_agg(job_key))[1], rules.union_of(used), max(ended_at)
    FROM cache.job_host
    WHERE s.left_by IS NULL AND s.first_at - s.before_at <= rules.sample_gap()
      AND host_key = s.host_key AND ended_at BETWEEN s.before_at - interval '2 seconds' AND s.first_at
      AND used && card.node_ids
    HAVING count(*) = 1
) leaver ON true
LEFT JOIN cache.job j ON j.job_key = leaver.job_key
-- A desktop holds memory on a display card without opening KFD.
WHERE (card.model LIKE 'MI%' OR leaver.job_key IS NOT NULL)
  AND NOT EXISTS (SELECT FROM rules.owners_unknown u WHERE u.host_key = s.host_key AND u.during @> s.last_at);

-- The cards that each topology of a host lacked, of those on its PCI bus and those that the host had before.
CREATE OR REPLACE VIEW rules.missing_card AS
SELECT span.host_key, span.valid_from, span.valid_to, expected.pci_address, expected.model, expected.last_at
FROM cache.topology_span span
JOIN ledger.topology t USING (topology_key)
CROSS JOIN LATERAL (
    -- An unbound AMD display chip is no loss, so only Instinct cards count without their driver.
    SELECT rules.card_address(domain, location_id) AS pci_address, rules.model(device_id, NULL) AS model,
        NULL AS uuid, NULL::timestamptz AS last_at
    FROM unnest(t.cards)
    WHERE driver = 'amdgpu' OR driver IS NULL AND rules.model(device_id, NULL) LIKE 'MI%'
    UNION ALL
    SELECT pci_address, model, uuid, valid_to
    FROM cache.topology_span earlier JOIN cache.card USING (topology_key)
    WHERE earlier.host_key = span.host_key AND earlier.position < span.position
      AND earlier.valid_to > span.valid_from - rules.card_missed_for()
) expected
WHERE NOT EXISTS (
        SELECT FROM cache.card c
        WHERE c.topology_key = span.topology_key
          -- A card that moved to another address is not missing,
          AND (c.pci_address = expected.pci_address OR c.uuid = expected.uuid AND c.uuid <> 'GPU-XX'))
  -- nor is one that was handed to a virtual machine.
  AND NOT EXISTS (
        SELECT FROM unnest(t.cards) c
        WHERE c.driver <> 'amdgpu' AND rules.card_address(c.domain, c.location_id) = expected.pci_address);

-- Each part of a host's firmware that differs from that of most cards of the same model in its cluster.
CREATE OR REPLACE VIEW rules.firmware_drift AS
WITH installed AS (
    SELECT cluster, host_key, model, part, version, count(*) AS cards
    FROM cache.host h JOIN ledger.host USING (host_key) JOIN cache.card c USING (topology_key)
    JOIN (SELECT topology_key, driver_version FROM ledger.topology) t USING (topology_key),
        LATERAL (VALUES
            ('driver', driver_version), ('VBIOS', vbios_version),
            ('microcode', fw_version::text), ('SDMA microcode', sdma_fw_version::text)
        ) parts (part, version)
    WHERE version IS NOT NULL AND h.run_id IS NOT NULL
    GROUP BY cluster, host_key, model, part, version
), usual AS (
    SELECT cluster, model, part, version, sum(cards) AS cards,
        sum(sum(cards)) OVER (PARTITION BY cluster, model, part) AS all_cards
    FROM installed GROUP BY cluster, model, part, version
)
SELECT cluster, host_key, model, part, own.version, own.cards,
    usual.version AS usual_version, usual.cards AS usual_cards, all_cards
FROM installed own JOIN usual USING (cluster, model, part)
WHERE 2 * usual.cards > all_cards AND own.version <> usual.version;
