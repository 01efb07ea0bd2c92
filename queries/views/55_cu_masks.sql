-- The keys by which a process finds its rows in cache.cu_mask. HSA_CU_MASK goes by HSA's numbering, so it
-- tells nothing in a process that was seen to number its GPUs otherwise.
CREATE OR REPLACE VIEW rules.process_cu_settings AS
SELECT c.process_key, c.job_key, c.derivation_key, p.topology_key, s.settings,
    md5(coalesce(s.settings::text, ''))::uuid AS settings_key
FROM cache.process c JOIN ledger.process p USING (process_key),
    rules.cu_settings(CASE WHEN NOT (c.hsa_overruled AND coalesce(c.runtime_env, p.env) ? 'HSA_CU_MASK')
        THEN coalesce(c.runtime_env, p.env) END, p.env_cut) s (settings);

CREATE OR REPLACE VIEW process_cu_masks AS
SELECT c.job_id, c.job_key, c.host, c.pid, c.process_key, c.rank, c.topology_key, c.node_id, c.hip_index, c.used,
    c.cu_count, m.hip_multiprocessors, m.enabled_cus, m.mask, m.hip_reported_mask, m.wgp_mode, m.masked_by, m.problem,
    CASE WHEN c.basis = 'observed' THEN 'observed' ELSE 'inferred' END AS basis, c.isa, c.rocm_release, c.speaks_for_job
FROM rules.chain c
JOIN rules.process_cu_settings s USING (process_key, job_key)
LEFT JOIN cache.cu_mask m USING (derivation_key, settings_key, node_id)
WHERE c.hip_index IS NOT NULL;

-- Each call of hipExtStreamCreateWithCUMask, with the arguments that rules.cu_mask needs for it.
CREATE OR REPLACE VIEW rules.stream_request AS
SELECT p.job_key, p.host, p.pid, process_key, p.rank, topology_key, node_id, call.stream, g.cu_count,
    s.settings, v.isa, v.hsa_index, m.hsa_gpus, m.most_cus, coalesce(call.words, '{}') AS words,
    -- Only a count that the refresh accepted is sure to fit an integer.
    CASE WHEN m.most_cus IS NOT NULL THEN g.cu_count::integer END AS cus
FROM rules.process p
JOIN ledger.stream_mask call USING (process_key)
CROSS JOIN LATERAL (
    SELECT derivation_key, settings_key, settings FROM rules.process_cu_settings WHERE process_key = p.process_key
    OFFSET 0 -- by index for each process, however wide the job
) s
LEFT JOIN cache.gpu g USING (topology_key, node_id)
LEFT JOIN cache.visibility v USING (derivation_key, node_id)
LEFT JOIN cache.cu_mask m USING (derivation_key, settings_key, node_id);

CREATE OR REPLACE VIEW stream_cu_masks AS
SELECT j.job_id, j.job_key, stream.host, stream.pid, stream.process_key, stream.rank, stream.topology_key,
    stream.node_id, stream.stream, stream.stream IS NOT NULL AS created, stream.requested_mask, stream.cu_count,
    made.enabled_cus, made.mask, made.hip_reported_mask, stream.wgp_mode, made.masked_by,
    coalesce(stream.problem, CASE WHEN stream.stream IS NULL THEN 'the call failed' END) AS problem
FROM cache.job j
CROSS JOIN LATERAL (
    WITH alike AS ( -- streams that ask the same get one answer
        SELECT settings, isa, hsa_index, hsa_gpus, most_cus, words, cus,
            array_agg(ROW(host, pid, process_key, rank, topology_key, node_id, stream, cu_count)) AS streams
        FROM rules.stream_request
        WHERE job_key = j.job_key
        GROUP BY settings, isa, hsa_index, hsa_gpus, most_cus, words, cus
    ), parsed AS MATERIALIZED ( -- once for each setting, and not for each stream
        SELECT *, rules.hsa_cu_masks(settings ->> 'HSA_CU_MASK', hsa_gpus, most_cus) AS hsa_masks
        FROM (SELECT DISTINCT settings, hsa_gpus, most_cus FROM alike) each_setting
    )
    SELECT member.*, requested_mask, answer.*
    FROM alike LEFT JOIN parsed USING (settings, hsa_gpus, most_cus),
        rules.cu_hex(rules.cu_bits(words)) requested_mask,
        rules.cu_mask(settings, isa, cus, hsa_index, most_cus, hsa_masks, words) answer,
        unnest(streams) member (host text, pid integer, process_key uuid, rank integer, topology_key uuid,
            node_id integer, stream numeric(20), cu_count bigint)
) stream
LEFT JOIN LATERAL (
    SELECT stream.enabled_cus, stream.mask, stream.hip_reported_mask, stream.masked_by
) made ON stream.stream IS NOT NULL;

DO $do$
DECLARE
    meanings constant text := $$
        hip_index: Its HIP device number.
        used: Whether the process was seen with a queue or memory on it.
        cu_count: The CUs that the GPU has.
        hip_multiprocessors: The multiProcessorCount that HIP reports. It knows nothing of HSA_CU_MASK.
        enabled_cus: The CUs that kernels really run on. NULL with a problem.
        mask: Those CUs as a hex number; CU 0 is the lowest bit.
        hip_reported_mask: What hipExtStreamGetCUMask writes; NULL where it writes nothing.
        wgp_mode: Whether HIP counts, and its masks name, workgroup processors of two CUs.
        masked_by: What disables CUs: HSA_CU_MASK, ROC_GLOBAL_CU_MASK or the stream's own mask. NULL if none is \
            disabled.
        problem: Why the answer is unknown, a mask is ignored, or the stream cannot be created.
        basis: inferred from the environment at exec, or observed by the probe when HIP started.
        isa, speaks_for_job: As in process_visibility.
        rocm_release: As in processes.
        stream: The stream, as in kernel_launches.
        created: Whether the call succeeded.
        requested_mask: The mask that the program asked for, as a hex number.
    $$;
BEGIN
    CALL rules.describe('process_cu_masks',
        'The CUs that a process''s ordinary streams run on, for each GPU that HIP lists, '
        'beside what HIP reports.', meanings);
    CALL rules.describe('stream_cu_masks',
        'The same for each call of hipExtStreamCreateWithCUMask that the probe saw. Filter it by job.', meanings);
END $do$;
