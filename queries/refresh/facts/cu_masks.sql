-- Derives the CU masks of changed processes, once for all that share a visibility and the same settings.
-- Needs:  changed_process
-- Reads:  changed_process, rules.process_cu_settings, cache.cu_mask, cache.visibility, cache.gpu
-- Writes: cache.cu_mask
INSERT INTO cache.cu_mask (
    derivation_key, settings_key, node_id, hsa_gpus, most_cus,
    wgp_mode, hip_multiprocessors, enabled_cus, mask, hip_reported_mask, masked_by, problem)
WITH wanted AS (
    SELECT DISTINCT ON (derivation_key, settings_key) derivation_key, settings_key, settings, topology_key
    FROM rules.process_cu_settings s
    -- As an array, the keys reach each table inside the view.
    WHERE process_key = ANY (ARRAY(SELECT process_key FROM changed_process))
      AND NOT EXISTS (
        SELECT FROM cache.cu_mask WHERE derivation_key = s.derivation_key AND settings_key = s.settings_key)
), gpu AS (
    SELECT derivation_key, settings_key, node_id, settings, isa, cu_count::integer, hsa_index, accessible,
        (count(hsa_index) OVER host)::integer AS hsa_gpus,
        coalesce(max(cu_count) FILTER (WHERE hsa_index IS NOT NULL) OVER host, cu_count)::integer AS most_cus
    FROM wanted JOIN cache.visibility USING (derivation_key) JOIN cache.gpu USING (topology_key, node_id)
    WHERE cu_count < 2 ^ 31
    WINDOW host AS (PARTITION BY derivation_key, settings_key)
), parsed AS MATERIALIZED ( -- once for each setting, and not for each GPU
    SELECT derivation_key, settings_key, most_cus,
        rules.hsa_cu_masks(settings ->> 'HSA_CU_MASK', hsa_gpus, most_cus) AS hsa_masks
    FROM gpu
    WHERE hsa_index = 0
)
SELECT derivation_key, settings_key, node_id, hsa_gpus, most_cus,
    wgp_mode, hip_multiprocessors, enabled_cus, mask, hip_reported_mask, masked_by, problem
FROM gpu LEFT JOIN parsed USING (derivation_key, settings_key, most_cus),
    rules.cu_mask(settings, isa, cu_count, hsa_index, most_cus, hsa_masks, NULL)
WHERE accessible IS NOT FALSE;
