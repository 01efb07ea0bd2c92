-- Does the program's own GPU code lack a target for its GPUs?
WITH loaded AS (
    SELECT binaries_key, isa, array_agg(DISTINCT job_key) AS jobs, bool_or(env ? 'ROCM_KPACK_DISABLE') AS may_lack_kpack
    FROM process p, LATERAL (
        SELECT DISTINCT binaries_key, isa FROM ledger.mapped JOIN chain USING (process_key)
        WHERE process_key = p.process_key AND hip_index IS NOT NULL
    ) mapped
    GROUP BY binaries_key, isa
), suspect AS (
    -- What an old ROCm can load, any can. Most jobs need no closer look.
    SELECT DISTINCT unnest(jobs) AS job_key
    FROM loaded
    WHERE may_lack_kpack OR (
        SELECT bool_or(match = 'none')
        FROM ledger.binaries, unnest(binaries) b, rules.code_target(isa, b.targets, b.format = 'kpack', '6.0', false)
        WHERE binaries_key = loaded.binaries_key AND rules.is_own_code(b.is_program, b.path))
), own AS (
    SELECT t.job_key, t.path, t.host, t.node_id, t.isa, bool_or(t.used) AS used,
        bool_and(t.match IS NOT DISTINCT FROM 'none') AS fails, bool_or(t.format = 'kpack') AS is_kpack,
        string_agg(nullif(array_to_string(t.targets, ', '), ''), ', ') AS targets
    FROM suspect, LATERAL (
        SELECT * FROM job_code_targets WHERE job_key = suspect.job_key AND rules.is_own_code(is_program, path)
        OFFSET 0 -- so that the view is worked out for these jobs alone
    ) t
    GROUP BY t.job_key, t.path, t.host, t.node_id, t.isa
), failing AS ( -- A GPU that it leaves alone, such as a workstation's integrated one, counts only if all fail.
    SELECT * FROM (SELECT *, bool_and(fails) OVER (PARTITION BY job_key, path, host) AS all_fail FROM own) judged
    WHERE fails AND (used OR all_fail)
), per_host AS (
    SELECT DISTINCT ON (job_key, host) job_key, host, split_part(isa, ':', 1) AS processor, is_kpack,
        format('%s has %s, and %s of %s can load none of it as %s.',
            rules.quoted(path), coalesce('GPU code for ' || targets, 'no kpack archive within reach'),
            rules.gpus(array_agg(node_id)), host, isa) AS evidence
    FROM failing
    GROUP BY job_key, host, path, isa, targets, is_kpack
    ORDER BY job_key, host, path, isa
)
SELECT job_key, 'error', 'inferred', rules.first_host(array_agg(evidence ORDER BY host)),
    CASE WHEN bool_and(is_kpack)
        THEN format('Install its kpack package for %s, and unset ROCM_KPACK_PATH and ROCM_KPACK_DISABLE.',
            string_agg(DISTINCT processor, ', '))
        ELSE 'Rebuild it with --offload-arch=' || string_agg(DISTINCT processor, ',') END
FROM per_host
GROUP BY job_key
