-- The host's cards in the order in which they are drawn. Hives are numbered by their first cards.
WITH latest AS (
    SELECT DISTINCT ON (pci_address) pci_address, busy_percent AS busy
    FROM gpu_samples WHERE host_key = @host AND window_end > now() - interval '3 minutes'
    ORDER BY pci_address, sampled_at DESC
), cards AS (
    SELECT *, CASE WHEN hive_id <> 0 THEN min(pci_address) OVER (PARTITION BY hive_id) END AS first_in_hive
    FROM gpus WHERE host_key = @host
)
SELECT pci_address, model, coalesce(processor, '') AS processor,
    concat_ws(' ', compute_partition, memory_partition) AS mode,
    coalesce(fw_version::text, '') AS firmware, coalesce(vbios_version, '') AS vbios,
    coalesce(driver_version, kernel_release, '') AS driver, numa_node, cu_count, vram_bytes, busy,
    CASE WHEN first_in_hive IS NOT NULL THEN dense_rank() OVER (ORDER BY first_in_hive) END AS hive
FROM cards LEFT JOIN latest USING (pci_address)
ORDER BY numa_node, first_in_hive, pci_address
