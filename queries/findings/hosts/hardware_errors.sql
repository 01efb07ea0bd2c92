-- Did a card's RAS counters rise within the last week?
SELECT host_key, CASE WHEN sum(uncorrectable) > 0 OR sum(deferred) > 0 THEN 'error' ELSE 'warning' END, 'observed',
    string_agg(format('The card at %s had %s uncorrectable%s and %s correctable errors, the last at %s.',
        pci_address, uncorrectable, ', ' || nullif(deferred, 0) || ' deferred', correctable, rules.utc(last_at)),
        ' ' ORDER BY pci_address),
    format('ssh %s amd-smi metric --ecc  # drain the host if any are uncorrectable or deferred',
        rules.shell_word(host)),
    array_agg(DISTINCT pci_address)
FROM (
    SELECT host_key, pci_address, sum(new_uncorrectable) AS uncorrectable, sum(new_deferred) AS deferred,
        sum(new_correctable) AS correctable, max(seen_at) AS last_at
    FROM rules.error_rise
    WHERE seen_at > now() - rules.errors_count_for()
    GROUP BY host_key, pci_address
) per_card
JOIN ledger.host USING (host_key)
GROUP BY host_key, host
