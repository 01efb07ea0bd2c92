-- Puts each ended process in a group with those that differ from it only in pid, times and step number. One member
-- stands for the group in jobs and findings, so these cost no more after thousands of like processes than after one.
-- Needs:  changed_process
-- Reads:  changed_process, ledger.process, ledger.mapped, ledger.kernel_totals, ledger.engine_use
-- Writes: changed_process, changed_group
UPDATE changed_process c
SET group_key = md5(ROW(
    to_jsonb(p) - '{process_key,pid,parent_pid,start_ticks,ended_ns,boot_id,run_id,seq,uptime_ns,read_at}'::text[]
        - 'step' - 'env',
    CASE WHEN p.step ~ '^[0-9]+$' THEN 'numbered' ELSE p.step END,
    p.env - 'SLURM_STEP_ID',
    c.runtime_env - 'SLURM_STEP_ID',
    c.visibility_env, c.hip_seen, c.opencl_seen,
    (SELECT ROW(binaries_key, hipdnn_plugins) FROM ledger.mapped WHERE process_key = c.process_key),
    (SELECT true FROM ledger.kernel_totals WHERE process_key = c.process_key LIMIT 1),
    -- Members start too close together for a new job to begin between them.
    floor(extract(epoch FROM c.started_at) / extract(epoch FROM rules.id_reuse_gap(p.scheduler)))
)::text)::uuid
FROM ledger.process p
WHERE p.process_key = c.process_key AND c.ended_at IS NOT NULL
  -- A trace may join another job, and engines are compared step by step, so these processes stay single.
  AND p.boot_id <> p.run_id AND p.scheduler <> 'import'
  AND NOT EXISTS (SELECT FROM ledger.engine_use WHERE process_key = c.process_key);

-- A member whose times change leaves its group and joins it again.
INSERT INTO changed_group (group_key, lost_member)
SELECT side.group_key, bool_or(side.is_left)
FROM changed_process c, LATERAL (VALUES (was_group_key, true), (group_key, false)) side (group_key, is_left)
WHERE side.group_key IS NOT NULL
  AND (c.group_key, started_at, ended_at) IS DISTINCT FROM (was_group_key, was_started_at, was_ended_at)
GROUP BY side.group_key;
