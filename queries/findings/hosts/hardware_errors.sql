-- Did a card's RAS counters rise within the last week?
SELECT host_key, CASE WHEN sum(uncorrectable) > 0 THEN 'error' ELSE 'warning' END, 'observed',
    string_agg(format('The card at %s had %s uncorrectable and %s correctable errors, the last at %s.',
        pci_address, uncorrectable, correctable, rules.utc(last_at)), ' ' ORDER BY pci_address),
    format('ssh %s amd-smi metric --ecc  # drain the host if any are uncorrectable', rules.shell_word(host))
FROM (
    SELECT host_key, host, pci_address, sum(new_uncorrectable) AS uncorrectable,
        sum(new_correctable) AS correctable, max(seen_at) AS last_at
    FROM gpu_errors
    WHERE seen_at > now() - interval '7 days' AND (new_correctable > 0 OR new_uncorrectable > 0)
    GROUP BY host_key, host, pci_address
) per_card
GROUP BY host_key, host
