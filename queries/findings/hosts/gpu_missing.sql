-- Is a card on the PCI bus, or was it in KFD within the last 30 days, and is not in KFD now?
WITH missing AS (
    SELECT host_key, pci_address, min(model) AS model, max(last_at) AS last_at, bool_or(last_at IS NULL) AS is_on_bus
    FROM rules.missing_card JOIN cache.host h USING (host_key)
    WHERE h.run_id IS NOT NULL AND valid_to IS NULL AND (last_at IS NULL OR last_at > now() - rules.card_missed_for())
    GROUP BY host_key, pci_address
)
SELECT host_key, 'error', 'observed',
    string_agg(format('The %s at %s is %s%s.', model, pci_address,
        CASE WHEN is_on_bus THEN 'on the bus but not in KFD' ELSE 'gone' END,
        ', since ' || rules.utc(last_at)), ' ' ORDER BY pci_address),
    format('ssh %s "dmesg | grep amdgpu"  # and drain the host until the card is back', rules.shell_word(host)),
    array_agg(DISTINCT pci_address)
FROM missing JOIN ledger.host USING (host_key)
GROUP BY host_key, host
