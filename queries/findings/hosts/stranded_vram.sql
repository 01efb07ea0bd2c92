-- Has a card held memory that no process owns for minutes, up to its latest samples?
SELECT host_key, 'warning', 'observed',
    string_agg(format('The card at %s (%s) holds %s of VRAM that no process owns, since %s. %s',
        pci_address, rules.gpus(node_ids), rules.gib(last_bytes), rules.utc(first_at), blame),
        ' ' ORDER BY pci_address),
    rules.fix_for_stranded((array_agg(scheduler ORDER BY scheduler IS NULL, first_at DESC))[1], host),
    array_agg(DISTINCT pci_address)
FROM rules.stranded s JOIN rules.run r USING (host_key, boot_id) JOIN ledger.host USING (host_key)
WHERE cleared_at = 'infinity' AND has_lasted AND r.is_alive AND last_at > r.read_at - interval '5 minutes'
  AND NOT EXISTS (SELECT FROM rules.owners_unknown u WHERE u.host_key = s.host_key AND upper_inf(u.during))
GROUP BY host_key, host
