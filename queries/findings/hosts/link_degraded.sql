-- Is an xGMI link down, or was a card's PCIe link narrower than its peers' when it was last busy?
SELECT host_key, 'warning', 'observed',
    string_agg(format('The card at %s has %s.', pci_address, words), ' ' ORDER BY pci_address, bus),
    format('ssh %s "amd-smi xgmi; amd-smi metric --pcie"  # then drain it, and reboot it or reseat the card',
        rules.shell_word(host)),
    array_agg(DISTINCT pci_address)
FROM rules.degraded_link l JOIN ledger.host USING (host_key)
WHERE until IS NULL
  AND boot_id = (SELECT boot_id FROM cache.host JOIN ledger.run USING (host_key, run_id) WHERE host_key = l.host_key)
GROUP BY host_key, host
