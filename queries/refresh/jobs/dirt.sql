-- Finds the memory that was in each job's way when it started, and whose it was.
-- Reads:  job_host, cache.handover, cache.job_host, cache.gpu, cache.stranded, rules.process, rules.process_group,
--         rules.stranded, rules.owners_unknown
-- Writes: dirt

-- Processes that held memory on a granted GPU and lived on. In a normal handover the last job ends in time.
INSERT INTO dirt (job_key, host_key, nodes, vram_bytes, is_stranded, blame)
SELECT h.job_key, h.host_key, ARRAY[node_id], sum(holder.bytes), false,
    'It was held by ' || string_agg(DISTINCT rules.job_called(scheduler, job_id, job_name, account), '; ') || '.'
FROM job_host h, LATERAL (
    SELECT * FROM cache.handover WHERE (job_key, host_key) = (h.job_key, h.host_key)
    OFFSET 0 -- so that it is looked up by its key
) kept, unnest(holder_keys, holder_bytes) holder (process_key, bytes), LATERAL (
    SELECT job_key, scheduler, job_id, job_name, account, ended_at
    FROM rules.process WHERE process_key = holder.process_key
    OFFSET 0 -- so that it is looked up by its key
) p
WHERE node_id = ANY (h.granted) AND sampled_at < h.started_at AND sampled_at >= h.started_at - rules.sample_gap()
  AND NOT rules.is_vacant(holder.bytes) AND p.job_key <> h.job_key AND (p.ended_at <= h.started_at) IS NOT TRUE
GROUP BY h.job_key, h.host_key, node_id
HAVING sum(holder.bytes) >= rules.dirty_bytes();

-- Memory that was stranded before the job started, and was still there in the first sample after that.
-- The driver has only the whole card's figure, so on a divided card it lies where the job that left it ran.
INSERT INTO dirt (job_key, host_key, nodes, vram_bytes, is_stranded, blame)
SELECT h.job_key, h.host_key, own.nodes, first_bytes, true, blame
FROM job_host h, LATERAL (
    SELECT * FROM rules.stranded
    WHERE host_key = h.host_key AND cleared_at > h.started_at AND first_at < h.started_at + rules.sample_gap()
      AND seen_until >= h.started_at AND last_at >= h.started_at - rules.sample_gap()
    OFFSET 0 -- so that each host's stretches are looked up in the index
) s, LATERAL (
    SELECT array_agg(node) AS nodes FROM unnest(coalesce(h.granted, h.used)) node
    WHERE node = ANY (node_ids) AND (node = ANY (left_on) OR node_ids <@ coalesce(h.granted, h.used))
) own
WHERE own.nodes IS NOT NULL AND left_by IS DISTINCT FROM h.job_key
  AND (first_at < h.started_at OR left_at <= h.started_at);

-- For a job from before the stretches were kept, there is only the sample. It cannot tell who left the memory.
INSERT INTO dirt (job_key, host_key, nodes, vram_bytes, is_stranded, blame)
WITH held AS MATERIALIZED ( -- so that earlier jobs are looked for only on these GPUs
    SELECT h.job_key, h.host_key, h.started_at, node_id, sampled_at, kept.vram_bytes
    FROM job_host h, LATERAL (
        SELECT * FROM cache.handover WHERE (job_key, host_key) = (h.job_key, h.host_key)
        OFFSET 0 -- so that it is looked up by its key
    ) kept
    WHERE node_id = ANY (granted) AND sampled_at < started_at AND sampled_at >= started_at - rules.sample_gap()
      AND coalesce(is_stranded, kept.vram_bytes >= rules.dirty_bytes())
      AND (SELECT partitions = 1 FROM cache.gpu WHERE (topology_key, node_id) = (h.topology_key, kept.node_id))
      AND NOT EXISTS (
        SELECT FROM cache.stranded WHERE host_key = h.host_key AND cleared_at > sampled_at AND first_at <= sampled_at)
      AND NOT EXISTS (SELECT FROM rules.owners_unknown WHERE host_key = h.host_key AND during @> sampled_at)
)
SELECT h.job_key, h.host_key, ARRAY[node_id], vram_bytes, holder IS NULL,
    coalesce('It was held by ' || holder || '.', 'Who left it is not known.')
FROM held h
LEFT JOIN LATERAL (
    SELECT earlier.ended_at,
        CASE WHEN earlier.last_seen_at > h.started_at
            THEN rules.job_called(g.scheduler, g.job_id, g.job_name, g.account) END AS holder
    FROM cache.job_host theirs JOIN rules.process_group g USING (job_key, host_key), LATERAL (
        SELECT g.ended_at, g.last_seen_at WHERE g.last_started_at < h.started_at
        UNION ALL
        SELECT ended_at, last_seen_at FROM rules.members(g.process_key, g.group_key)
        WHERE g.last_started_at >= h.started_at AND started_at < h.started_at
    ) earlier
    WHERE theirs.host_key = h.host_key AND theirs.job_key <> h.job_key
      AND (theirs.ended_at IS NULL OR theirs.ended_at > h.sampled_at - rules.sample_gap())
      AND h.node_id = ANY (theirs.used) AND h.node_id = ANY (g.used) AND g.started_at < h.started_at
    ORDER BY earlier.last_seen_at DESC, g.process_key LIMIT 1
) previous ON true
WHERE (previous.ended_at BETWEEN h.sampled_at - interval '2 seconds' AND h.started_at) IS NOT TRUE;
