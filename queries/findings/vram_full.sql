-- Was a GPU's memory all but full when the job ended, and is the job not known to have succeeded?
-- A server that reserves nine tenths of a GPU, or nineteen twentieths, is well.
WITH filled AS (
    SELECT j.job_key, h.host, m.node_id, m.vram_bytes, m.own_bytes, size.bytes AS size_bytes,
        greatest(j.ended_at - m.sampled_at, '0') AS age,
        ARRAY(
            SELECT rank FROM process p
            WHERE (p.job_key, p.host_key) = (h.job_key, h.host_key) AND m.node_id = ANY (p.used)
              AND rank IS NOT NULL AND p.last_seen_at >= m.sampled_at - interval '2 seconds') AS ranks
    FROM job j JOIN job_host h USING (job_key), LATERAL (
        SELECT * FROM cache.last_memory WHERE (job_key, host_key) = (h.job_key, h.host_key)
        OFFSET 0 -- so that it is looked up by its key
    ) m, LATERAL (
        SELECT vram_bytes AS bytes FROM cache.gpu WHERE (topology_key, node_id) = (h.topology_key, m.node_id)
        OFFSET 0 -- so that it is looked up by its key
    ) size
    WHERE j.scheduler_state IS DISTINCT FROM 'COMPLETED'
      AND m.sampled_at BETWEEN j.ended_at - rules.sample_gap() AND j.ended_at + rules.sample_gap()
      AND size.bytes > 0 AND m.vram_bytes >= 0.97 * size.bytes AND NOT rules.is_vacant(m.own_bytes)
)
SELECT job_key, 'warning', 'observed',
    (array_agg(format(
        'On %s, GPU node %s%s had %s of its %s in use %s s before the job ended. The job held %s of that.',
        host, node_id, ' (' || lower(CASE WHEN ranks <> '{}' THEN rules.who(ranks, 0) END) || ')',
        rules.gib(vram_bytes), rules.gib(size_bytes), round(extract(epoch FROM age)), rules.gib(own_bytes))
        ORDER BY vram_bytes / size_bytes DESC, host, node_id))[1]
        || coalesce(' ' || rules.tally(count(*) - 1, 'more GPU') || ' filled up too.', ''),
    rules.remarked(rules.log_command(scheduler, job_id, job_name, account),
        'if the job''s output says that memory ran out, use a smaller batch or more GPUs')
FROM filled JOIN job USING (job_key)
GROUP BY job_key, scheduler, job_id, job_name, account
