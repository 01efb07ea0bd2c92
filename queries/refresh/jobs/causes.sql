-- Puts each finding that follows from another under the first cause in their line, which then ranks as the gravest
-- of them. A result lists its possible causes, the likeliest first. The lists must form no circle.
-- Reads:  taken_job, job, fault, throttled_card, cache.job_finding, cache.pace, cache.gpu
-- Writes: cache.job_finding
WITH RECURSIVE explanation (code, causes) AS (VALUES
    ('DIRTY_AT_START', '{FOREIGN_PROCESS}'::text[]),
    ('GPUS_HIDDEN', '{NO_GPU_VISIBLE}'),
    ('GRANTED_IDLE',
        '{NO_GPU_VISIBLE, RANKS_SHARE_GPU, OUTSIDE_ALLOCATION, ISA_MISMATCH, GPUS_HIDDEN, IDLE_RANKS, NEVER_STARTED}'),
    ('HARDWARE_FAULT', '{GPU_PAGE_FAULT}'),
    ('IDLE_RANKS', '{HARDWARE_FAULT, GPU_PAGE_FAULT, ISA_MISMATCH, GPUS_HIDDEN}'),
    ('JOB_FAILED', '{HARDWARE_FAULT, GPU_PAGE_FAULT, NO_GPU_VISIBLE, ISA_MISMATCH, VRAM_FULL, IDLE_RANKS,
        RANKS_SHARE_GPU, FOREIGN_PROCESS, DIRTY_AT_START, STALLED}'),
    ('NEVER_STARTED', '{HARDWARE_FAULT, NO_GPU_VISIBLE, ISA_MISMATCH, OUTSIDE_ALLOCATION, JOB_FAILED}'),
    ('RANKS_SHARE_GPU', '{MASKS_DISAGREE, GPUS_HIDDEN}'),
    ('STALLED', '{HARDWARE_FAULT, GPU_PAGE_FAULT, NO_GPU_VISIBLE, IDLE_RANKS}'),
    ('STRAGGLER', '{HARDWARE_FAULT, THROTTLED, FOREIGN_PROCESS, CU_MASKED, RANKS_SHARE_GPU}'),
    ('UNHEALTHY_HOST', '{HARDWARE_FAULT}'),
    ('VRAM_FULL', '{FOREIGN_PROCESS, DIRTY_AT_START, RANKS_SHARE_GPU}')
), raised AS (
    SELECT job_key, code, fix, rules.priority(severity, code) AS priority,
        array_agg(code) OVER (PARTITION BY job_key) AS all_codes
    FROM cache.job_finding
    -- As an array, the keys are looked up one by one.
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken_job))
), linked AS (
    SELECT job_key, code, fix, priority, (
        SELECT cause FROM unnest(causes) WITH ORDINALITY listed (cause, place)
        WHERE cause = ANY (all_codes)
          AND CASE WHEN code = 'HARDWARE_FAULT'
                THEN (SELECT bool_and(is_own_doing) FROM fault WHERE job_key = job.job_key)
            WHEN cause = 'THROTTLED' THEN EXISTS (
                SELECT FROM throttled_card t JOIN cache.pace USING (job_key, host_key)
                JOIN cache.gpu USING (topology_key, node_id, pci_address)
                WHERE t.job_key = job.job_key AND is_grave AND ratio >= rules.straggler_ratio())
            WHEN code <> 'JOB_FAILED' THEN true
            -- No mistake with GPUs takes a node down, or uses up its main memory.
            WHEN rules.lost_its_node(scheduler_state) THEN cause = 'HARDWARE_FAULT'
            ELSE scheduler_state NOT IN ('OUT_OF_MEMORY', 'EVICTED')
          END
        ORDER BY place LIMIT 1
    ) AS direct_cause
    FROM raised JOIN job USING (job_key) LEFT JOIN explanation USING (code)
), traced AS (
    SELECT job_key, code, priority, code AS first_cause, fix AS first_fix FROM linked WHERE direct_cause IS NULL
    UNION ALL
    SELECT result.job_key, result.code, result.priority, first_cause, first_fix
    FROM traced JOIN linked result ON (result.job_key, result.direct_cause) = (traced.job_key, traced.code)
), placed AS (
    SELECT job_key, code, nullif(first_cause, code) AS follows, first_fix,
        CASE WHEN first_cause = code THEN min(priority) OVER (PARTITION BY job_key, first_cause)
            ELSE priority + 5
        END AS priority
    FROM traced
)
UPDATE cache.job_finding f
SET follows = placed.follows, priority = placed.priority,
    -- GPUs that a mistake left idle need that mistake mended, not a smaller job.
    fix = CASE WHEN f.code = 'GRANTED_IDLE' AND placed.follows <> 'NEVER_STARTED' THEN first_fix ELSE f.fix END
FROM placed
WHERE (f.job_key, f.code) = (placed.job_key, placed.code) AND f.job_key = ANY (ARRAY(SELECT job_key FROM taken_job));
