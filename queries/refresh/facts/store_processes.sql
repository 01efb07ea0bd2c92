-- Stores the changed processes, and has one member stand for each group.
-- Needs:  changed_process
-- Reads:  changed_process, changed_group, cache.visibility, cache.process, ledger.process
-- Writes: cache.process

-- A minimum cannot be taken back, so a group that loses a member is counted again from all of them.
UPDATE cache.process
SET stands_for = 1, group_last_started_at = NULL, group_ended_at = NULL, group_lowest_pid = NULL
WHERE process_key = ANY (ARRAY(
    SELECT process_key FROM changed_group g, LATERAL (
        SELECT process_key FROM cache.process WHERE group_key = g.group_key AND stands_for <> 1
        OFFSET 0 -- so that only these groups are read, and usually there are none
    ) member
    WHERE lost_member));

-- The inference is overruled where the process was seen with a GPU that it hides.
INSERT INTO cache.process AS old (
    process_key, rank, started_at, ended_at, runtime_env, hip_seen, opencl_seen, derivation_key, group_key,
    hsa_overruled, hip_overruled)
SELECT process_key, rank, started_at, ended_at, runtime_env, hip_seen, opencl_seen, derivation_key, group_key,
    coalesce(overruled.hsa, false), coalesce(overruled.hip, false)
FROM changed_process changed, LATERAL (
    SELECT bool_or(hsa_index IS NULL) AS hsa,
        bool_or(hsa_index IS NULL OR NOT node_id = ANY (coalesce(opencl_seen, '{}'))) AS hip
    FROM cache.visibility v
    WHERE v.derivation_key = changed.derivation_key AND hidden_by IS NOT NULL
      AND node_id = ANY (used || hip_seen || opencl_seen)
) overruled
ON CONFLICT (process_key) DO UPDATE
SET rank = excluded.rank, started_at = excluded.started_at, ended_at = excluded.ended_at,
    runtime_env = excluded.runtime_env, hip_seen = excluded.hip_seen, opencl_seen = excluded.opencl_seen,
    derivation_key = excluded.derivation_key, group_key = excluded.group_key,
    hsa_overruled = excluded.hsa_overruled, hip_overruled = excluded.hip_overruled;

-- Where several members stand for parts of a group, the one that started first takes over from the rest.
WITH part AS (
    SELECT process_key, count(*) OVER whole AS parts,
        row_number() OVER (whole ORDER BY started_at, process_key) = 1 AS is_first,
        sum(stands_for) OVER whole AS members,
        max(coalesce(group_last_started_at, started_at)) OVER whole AS last_started_at,
        max(coalesce(group_ended_at, ended_at)) OVER whole AS ended_at,
        min(coalesce(group_lowest_pid, nullif(pid, 0))) OVER whole AS lowest_pid
    FROM changed_group g, LATERAL (
        SELECT process_key, started_at, ended_at, pid, stands_for,
            group_last_started_at, group_ended_at, group_lowest_pid
        FROM cache.process JOIN ledger.process USING (process_key)
        WHERE group_key = g.group_key AND stands_for > 0
        OFFSET 0 -- so that each group is looked up in the index, however large it is
    ) standing
    WINDOW whole AS (PARTITION BY g.group_key)
)
UPDATE cache.process c
SET stands_for = CASE WHEN is_first THEN members ELSE 0 END,
    group_last_started_at = CASE WHEN is_first THEN part.last_started_at END,
    group_ended_at = CASE WHEN is_first THEN part.ended_at END,
    group_lowest_pid = CASE WHEN is_first THEN part.lowest_pid END
FROM part
WHERE c.process_key = part.process_key
  -- As an array, the keys are looked up one by one.
  AND c.process_key = ANY (ARRAY(SELECT process_key FROM part WHERE parts > 1));
