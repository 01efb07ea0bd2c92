-- Derives what the changed processes could see, unless another process has the same answer already.
-- Where access is unknown, so are the indexes, with one exception: what hides every GPU of the host hides every GPU
-- of any part of it.
-- Needs:  changed_process
-- Reads:  changed_process, cache.visibility, cache.gpu, cache.stage
-- Writes: cache.visibility
INSERT INTO cache.visibility (
    derivation_key, node_id, version, accessible, isa, hidden_by, hidden_code, rocr_index, hsa_index, hip_index,
    cuda_index, opencl_index, opencl_hidden_by, cut_short, cut_code, sdk_hsa, sdk_hip)
WITH wanted AS (
    SELECT DISTINCT ON (derivation_key)
        derivation_key, topology_key, accessible AS may_open, visibility_env AS env, rocm_release
    FROM changed_process changed
    WHERE derivation_key IS NOT NULL
      AND NOT EXISTS (SELECT FROM cache.visibility WHERE derivation_key = changed.derivation_key)
), derived AS (
    SELECT derivation_key, may_open IS NOT NULL AS access_known, env IS NOT NULL AS env_known, v.*,
        count(hip_index) OVER (PARTITION BY derivation_key) = 0 AS hides_all
    FROM wanted, rules.visibility(
        topology_key,
        coalesce(may_open, ARRAY(SELECT node_id FROM cache.gpu WHERE topology_key = wanted.topology_key)),
        coalesce(env, '{}'),
        rocm_release) v
)
SELECT derivation_key, node_id, (SELECT version FROM cache.stage WHERE stage = 'facts'),
    CASE WHEN access_known THEN accessible END, CASE WHEN env_known THEN isa END, hidden.*, known.*
FROM derived
LEFT JOIN LATERAL (SELECT hidden_by, hidden_code) hidden ON access_known AND env_known OR hides_all OR NOT accessible
LEFT JOIN LATERAL (
    SELECT rocr_index, hsa_index, hip_index, cuda_index, opencl_index, opencl_hidden_by, cut_short, cut_code,
        sdk_hsa, sdk_hip
) known ON access_known AND env_known;
