-- The pairs of cards that XGMI joins directly, however many partitions each has.
WITH nodes AS (SELECT node_id, pci_address FROM gpu_nodes WHERE host_key = @host AND is_current)
SELECT least(a.pci_address, b.pci_address) AS "from", greatest(a.pci_address, b.pci_address) AS "to",
    coalesce(nullif(max(max_bandwidth), 0) / 1000 || ' GB/s', 'bandwidth unknown') AS bandwidth
FROM agent_links l JOIN nodes a USING (node_id) JOIN nodes b ON b.node_id = l.node_to
WHERE host_key = @host AND kind = 'io' AND type_name = 'XGMI' AND a.pci_address <> b.pci_address
GROUP BY "from", "to"
ORDER BY "from", "to"
