-- Is a card on the PCI bus, or was it in KFD within the last 30 days, and is not in KFD now?
WITH on_bus AS (
    SELECT h.host_key, rules.card_address(card.domain, card.location_id) AS pci_address, card.driver,
        rules.model(card.device_id, NULL) AS model
    FROM cache.host h JOIN ledger.topology t USING (topology_key), unnest(t.cards) card
), expected AS (
    -- An unbound AMD display chip is no loss, so only Instinct cards count without their driver.
    SELECT host_key, pci_address, model, NULL AS uuid, NULL::timestamptz AS last_at
    FROM on_bus
    WHERE driver = 'amdgpu' OR driver IS NULL AND model LIKE 'MI%'
    UNION ALL
    SELECT host_key, pci_address, model, uuid, valid_to
    FROM gpu_history
    WHERE valid_to > now() - interval '30 days'
), missing AS (
    SELECT e.host_key, e.pci_address, min(e.model) AS model, max(last_at) AS last_at,
        bool_or(last_at IS NULL) AS is_on_bus
    FROM expected e JOIN cache.host h USING (host_key)
    WHERE h.run_id IS NOT NULL
      AND NOT EXISTS (
        SELECT FROM cache.card c WHERE c.topology_key = h.topology_key AND c.pci_address = e.pci_address)
      -- Neither a card that moved to another address nor one that was handed to a virtual machine is missing.
      AND NOT EXISTS (
        SELECT FROM cache.card c WHERE c.topology_key = h.topology_key AND c.uuid = e.uuid AND c.uuid <> 'GPU-XX')
      AND NOT EXISTS (
        SELECT FROM on_bus b WHERE (b.host_key, b.pci_address) = (e.host_key, e.pci_address) AND b.driver <> 'amdgpu')
    GROUP BY e.host_key, e.pci_address
)
SELECT host_key, 'error', 'observed',
    string_agg(format('The %s at %s is %s%s.', model, pci_address,
        CASE WHEN is_on_bus THEN 'on the bus but not in KFD' ELSE 'gone' END,
        ', since ' || rules.utc(last_at)), ' ' ORDER BY pci_address),
    format('ssh %s "dmesg | grep amdgpu"  # and drain the host until the card is back', rules.shell_word(host))
FROM missing JOIN ledger.host USING (host_key)
GROUP BY host_key, host
