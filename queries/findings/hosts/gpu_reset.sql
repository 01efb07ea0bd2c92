-- Was a card reset within the last week? It is an error while its last reset has failed, and the host has not rebooted.
WITH card AS (
    SELECT host_key, pci_address, count(DISTINCT began_at) AS resets, max(began_at) AS last_at,
        (array_agg(event = 'reset_failed' ORDER BY happened_at DESC, event DESC))[1] AS has_failed,
        (array_agg(boot_id ORDER BY happened_at DESC))[1] AS boot_id
    FROM rules.reset
    WHERE happened_at > now() - rules.errors_count_for()
    GROUP BY host_key, pci_address
)
SELECT host_key,
    CASE WHEN bool_or(has_failed AND card.boot_id = (
        SELECT boot_id FROM cache.host JOIN ledger.run USING (host_key, run_id) WHERE host_key = card.host_key))
    THEN 'error' ELSE 'warning' END,
    'observed',
    (array_agg(format('The card at %s had %s, the last at %s%s.', pci_address, rules.tally(resets, 'reset'),
        rules.utc(last_at), CASE WHEN has_failed THEN ', which failed' END)
        ORDER BY has_failed DESC, last_at DESC, pci_address))[1]
        || coalesce(' ' || rules.tally(count(*) - 1, 'more card') || ' had one too.', ''),
    format('ssh %s "sudo dmesg | grep -B 20 ''GPU reset''"  # drain the host if a reset failed, or if they recur',
        rules.shell_word(host)),
    array_agg(DISTINCT pci_address)
FROM card JOIN ledger.host USING (host_key)
GROUP BY host_key, host
