-- Does a host run other firmware, or another driver, than most cards of the same model in its cluster?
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
SELECT host_key, 'warning', 'observed',
    string_agg(format('%s of its %s cards have %s %s, where %s of %s in the cluster have %s.',
        own.cards, model, part, own.version, usual.cards, all_cards, usual.version),
        ' ' ORDER BY model, part, own.version),
    'gpuledger sql "SELECT DISTINCT model, driver_version, vbios_version, fw_version FROM gpus"'
        '  # then update the odd one out'
FROM installed own JOIN usual USING (cluster, model, part)
WHERE 2 * usual.cards > all_cards AND own.version <> usual.version
GROUP BY host_key
