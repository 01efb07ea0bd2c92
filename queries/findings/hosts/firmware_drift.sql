-- Does a host run other firmware, or another driver, than most cards of the same model in its cluster?
SELECT host_key, 'warning', 'observed',
    string_agg(format('%s of its %s cards have %s %s, where %s of %s in the cluster have %s.',
        cards, model, part, version, usual_cards, all_cards, usual_version), ' ' ORDER BY model, part, version),
    'gpuledger sql "SELECT DISTINCT model, driver_version, vbios_version, fw_version FROM gpus"'
        '  # then update the odd one out',
    '{}'::text[]
FROM rules.firmware_drift
GROUP BY host_key
