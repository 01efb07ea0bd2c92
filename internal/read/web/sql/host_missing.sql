-- The cards that a finding is about and that the host no longer has, as they last were.
SELECT address AS pci_address, coalesce(model, 'A card') AS model, numa_node
FROM (SELECT DISTINCT unnest(pci_addresses) AS address FROM host_findings WHERE host_key = @host) named
LEFT JOIN LATERAL (
    SELECT model, numa_node FROM gpu_history WHERE host_key = @host AND pci_address = address
    ORDER BY valid_from DESC LIMIT 1
) was ON true
WHERE address NOT IN (SELECT pci_address FROM gpus WHERE host_key = @host)
ORDER BY address
