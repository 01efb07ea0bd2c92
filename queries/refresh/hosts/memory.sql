-- Finds the most memory that each job's processes held together on one GPU.
-- Needs:  sample_window
-- Reads:  sample_window, slice, stretch, cache.gpu
-- Writes: amount
INSERT INTO amount (host_key, hour, holder, model, measure, amount)
WITH series AS MATERIALIZED ( -- so that a process and its GPU are looked up once for each window
    SELECT w.host_key, holder, model, p.node_id, alive, w.during, offset_ms, vram_bytes
    FROM sample_window w, unnest(processes) p, LATERAL (
        SELECT holder, model, s.during AS alive
        FROM stretch s JOIN cache.gpu g ON (g.topology_key, g.node_id) = (w.topology_key, p.node_id)
        WHERE (s.host_key, s.pid, s.start_ticks) = (w.host_key, p.pid, p.start_ticks) AND s.kind = 'use'
        OFFSET 0 -- so that both are looked up in an index
    ) owner
), sample AS (
    SELECT host_key, holder, model, node_id, alive, upper(during) AS ended_at,
        lower(during) + unnest(offset_ms) * interval '1 millisecond' AS at, unnest(vram_bytes) AS bytes
    FROM series
), together AS (
    SELECT host_key, holder, model, at, sum(bytes::float8) AS bytes, max(ended_at) AS ended_at
    FROM sample
    WHERE bytes >= 0 AND alive @> at
    GROUP BY host_key, holder, model, node_id, at
)
SELECT together.host_key, hour, holder, model, 'peak_vram_bytes', least(max(bytes), 2 ^ 52)
FROM together JOIN slice ON slice.host_key = together.host_key AND hour = date_bin('1 hour', at, 'epoch')
WHERE ended_at > count_after
GROUP BY together.host_key, hour, holder, model;
