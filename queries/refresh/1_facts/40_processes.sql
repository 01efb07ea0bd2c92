-- Derives what each changed process could see. What the probe saw replaces the environment at exec.
CREATE TEMP TABLE changed ON COMMIT DROP AS
WITH marked AS (
    SELECT DISTINCT process_key FROM mark WHERE kind IN ('process', 'runtime')
)
SELECT p.process_key, p.job_id, p.topology_key, p.accessible, p.used, p.rocm_release,
    rules.rank(p.env || coalesce(seen.env, '{}'), p.task) AS rank,
    rules.wall_time(p.start_ticks * 10000000, p.uptime_ns, clock.read_at) AS started_at,
    CASE WHEN p.ended_ns IS NOT NULL THEN rules.wall_time(greatest(p.ended_ns, p.start_ticks * 10000000), p.uptime_ns, clock.read_at) END AS ended_at,
    seen.env AS runtime_env, hip.node_ids AS hip_seen, opencl.node_ids AS opencl_seen, relevant.env,
    CASE WHEN EXISTS (SELECT FROM cache.gpu WHERE topology_key = p.topology_key) THEN
        md5(ROW(p.topology_key, p.accessible, relevant.env, p.rocm_release, (SELECT hash FROM ledger.rules_version))::text)::uuid
    END AS derivation_key
FROM marked
JOIN ledger.process p ON p.process_key = marked.process_key
    -- A process from a trace, whose boot id is its import's, counts once that is complete.
    AND (p.boot_id <> p.run_id OR EXISTS (SELECT FROM ledger.import_completion WHERE import_id = p.run_id AND repeats IS NULL))
CROSS JOIN LATERAL (SELECT coalesce(p.read_at, rules.traced_until(p)) AS read_at OFFSET 0) clock
LEFT JOIN ledger.runtime hip ON hip.process_key = p.process_key AND hip.api = 'hip'
LEFT JOIN ledger.runtime opencl ON opencl.process_key = p.process_key AND opencl.api = 'opencl'
CROSS JOIN LATERAL (
    SELECT coalesce(hip.env, opencl.env) AS env,
        CASE WHEN hip.env IS NOT NULL THEN hip.env_cut WHEN opencl.env IS NOT NULL THEN opencl.env_cut ELSE p.env_cut END AS env_cut
) seen
LEFT JOIN LATERAL (
    SELECT coalesce(jsonb_object_agg(key, value), '{}') AS env
    FROM jsonb_each(coalesce(seen.env, p.env)) WHERE rules.bears_on_visibility(key)
) relevant ON coalesce(seen.env, p.env) IS NOT NULL
    AND NOT EXISTS (SELECT FROM unnest(seen.env_cut) name WHERE name = '*' OR rules.bears_on_visibility(name));
ANALYZE changed;

-- Where access is unknown, so are the indexes, with one exception: what hides every GPU
-- of the host hides every GPU of any part of it.
INSERT INTO cache.visibility
WITH derived AS (
    SELECT derivation_key, new.accessible IS NOT NULL AS access_known, env IS NOT NULL AS env_known, v.*,
        count(hip_index) OVER (PARTITION BY derivation_key) = 0 AS hides_all
    FROM (
        SELECT DISTINCT derivation_key, topology_key, accessible, env, rocm_release FROM changed
        WHERE derivation_key IS NOT NULL AND NOT EXISTS (SELECT FROM cache.visibility WHERE derivation_key = changed.derivation_key)
    ) new,
    rules.visibility(topology_key, coalesce(new.accessible, ARRAY(SELECT node_id FROM cache.gpu WHERE topology_key = new.topology_key)),
        coalesce(env, '{}'), rocm_release) v
)
SELECT derivation_key, node_id, CASE WHEN access_known THEN accessible END,
    known.rocr_index, known.hsa_index, known.hip_index, known.cuda_index, known.opencl_index,
    CASE WHEN known.is_known OR hides_all OR NOT accessible THEN hidden_by END,
    known.opencl_hidden_by, known.cut_short, CASE WHEN env_known THEN isa END, known.sdk_hsa, known.sdk_hip
FROM derived
LEFT JOIN LATERAL (
    SELECT true AS is_known, rocr_index, hsa_index, hip_index, cuda_index, opencl_index, opencl_hidden_by, cut_short, sdk_hsa, sdk_hip
) known ON access_known AND env_known;

INSERT INTO cache.process AS old
    (process_key, rank, started_at, ended_at, runtime_env, hip_seen, opencl_seen, derivation_key, hsa_overruled, hip_overruled)
SELECT process_key, rank, started_at, ended_at, runtime_env, hip_seen, opencl_seen, derivation_key,
    coalesce(wrong.hsa, false), coalesce(wrong.hip, false)
FROM changed, LATERAL (
    SELECT bool_or(hsa_index IS NULL) AS hsa, bool_or(hsa_index IS NULL OR NOT node_id = ANY (coalesce(opencl_seen, '{}'))) AS hip
    FROM cache.visibility v
    WHERE v.derivation_key = changed.derivation_key AND node_id = ANY (used || hip_seen || opencl_seen) AND hidden_by IS NOT NULL
) wrong
ON CONFLICT (process_key) DO UPDATE SET
    (rank, started_at, ended_at, runtime_env, hip_seen, opencl_seen, derivation_key, hsa_overruled, hip_overruled) =
    (excluded.rank, excluded.started_at, excluded.ended_at, excluded.runtime_env, excluded.hip_seen, excluded.opencl_seen,
     excluded.derivation_key, excluded.hsa_overruled, excluded.hip_overruled);
