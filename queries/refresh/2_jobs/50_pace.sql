-- Compares each GPU with the job's others of its kind, over those of its 16 costliest kernels that they share.
DELETE FROM cache.pace WHERE job_key = ANY (ARRAY(SELECT job_key FROM recounted));

WITH chosen AS MATERIALIZED (
    SELECT job_key, ARRAY(
        SELECT kernel_key FROM cache.job_kernels, unnest(sums) s WHERE job_key = several.job_key
          -- A collective's time is mostly waiting, and is shortest on the slowest GPU.
          AND (SELECT name ~* '(nccl|rccl|msccl)' FROM ledger.kernel WHERE kernel_key = s.kernel_key) IS NOT TRUE
        ORDER BY total_ns DESC, kernel_key LIMIT 16) AS kernels
    FROM (SELECT job_key FROM process JOIN recounted USING (job_key) GROUP BY job_key HAVING count(*) > 1 OR max(cardinality(used)) > 1) several
), timing AS (
    SELECT p.job_key, p.host_key, p.topology_key, t.node_id, t.kernel_key, min(p.rank) AS rank,
        sum(t.calls::float8) AS calls, sum(t.timed::float8) AS timed, sum(t.total_ns::float8) / sum(t.calls::float8) AS mean_ns
    FROM chosen JOIN process p USING (job_key), LATERAL (
        SELECT (total).* FROM (SELECT unnest(totals) AS total FROM ledger.kernel_totals WHERE process_key = p.process_key) parts
        WHERE (total).kernel_key = ANY (kernels) OFFSET 0
    ) t
    WHERE t.timed >= 5 AND t.calls > 0 AND t.total_ns > 0
    GROUP BY p.job_key, p.host_key, p.topology_key, t.node_id, t.kernel_key
), usual AS (
    -- Each kernel carries its GPUs along: joining them back would be planned as a quadratic loop.
    SELECT job_key, array_agg(ROW(host_key, topology_key, node_id, rank, calls, timed, mean_ns)) AS gpus,
        percentile_disc(0.5) WITHIN GROUP (ORDER BY mean_ns) AS mean_ns, percentile_disc(0.5) WITHIN GROUP (ORDER BY calls) AS calls
    FROM timing, LATERAL (SELECT model, cu_count FROM cache.gpu WHERE topology_key = timing.topology_key AND node_id = timing.node_id OFFSET 0) gpu
    GROUP BY job_key, model, cu_count, kernel_key
    HAVING count(*) > 1
)
INSERT INTO cache.pace
SELECT job_key, host_key, topology_key, node_id, min(rank), count(*), sum(timed),
    sum(own.calls * own.mean_ns) / sum(own.calls * usual.mean_ns), (SELECT started_at FROM cache.job WHERE job_key = usual.job_key)
FROM usual, unnest(gpus) own (host_key uuid, topology_key uuid, node_id integer, rank integer, calls float8, timed float8, mean_ns float8)
WHERE own.calls BETWEEN usual.calls / 2 AND usual.calls * 2 -- otherwise it is doing other work
GROUP BY job_key, host_key, topology_key, node_id
HAVING sum(timed) >= 30;
