-- Compares each GPU with the job's others of its kind, over those of its 16 costliest kernels that they share.
-- Needs:  recounted_job
-- Reads:  recounted_job, process, kernel_timing, cache.process, cache.gpu, cache.job,
--         ledger.process, ledger.kernel_totals
-- Writes: kernel_timing, cache.pace
INSERT INTO kernel_timing (job_key, kernel_key, host_key, topology_key, node_id, rank, calls, timed, mean_ns)
WITH comparable AS (
    SELECT job_key FROM process JOIN recounted_job USING (job_key)
    GROUP BY job_key HAVING sum(process_count) > 1 OR max(cardinality(used)) > 1
), chosen AS MATERIALIZED ( -- once for each job, and not for each of its processes
    SELECT job_key, rules.compared_kernels(job_key) AS kernels FROM comparable
)
SELECT job_key, kernel_key, host_key, topology_key, node_id, min(rank),
    sum(calls::float8), sum(timed::float8), sum(total_ns::float8) / sum(calls::float8)
FROM chosen, LATERAL (
    SELECT host_key, topology_key, rank, (total).*
    FROM (
        SELECT p.host_key, p.topology_key, c.rank, unnest(totals) AS total
        FROM cache.process c JOIN ledger.process p USING (process_key) JOIN ledger.kernel_totals USING (process_key)
        WHERE c.job_key = chosen.job_key
    ) totals
    WHERE (total).kernel_key = ANY (kernels)
    OFFSET 0 -- so that only the chosen kernels' totals are taken apart
) t
WHERE timed >= 5 AND calls > 0 AND total_ns > 0
GROUP BY job_key, kernel_key, host_key, topology_key, node_id;

-- As an array, the keys are looked up one by one.
DELETE FROM cache.pace WHERE job_key = ANY (ARRAY(SELECT job_key FROM recounted_job));

INSERT INTO cache.pace (job_key, host_key, topology_key, node_id, rank, kernels, timed, ratio, started_at)
WITH usual AS (
    -- Each kernel carries its GPUs along: joining them back would be planned as a quadratic loop.
    SELECT job_key, array_agg(t) AS gpus,
        percentile_disc(0.5) WITHIN GROUP (ORDER BY mean_ns) AS mean_ns,
        percentile_disc(0.5) WITHIN GROUP (ORDER BY calls) AS calls
    FROM kernel_timing t, LATERAL (
        SELECT model, cu_count FROM cache.gpu WHERE topology_key = t.topology_key AND node_id = t.node_id
        OFFSET 0 -- so that each GPU is looked up, and the fleet's are not scanned
    ) gpu
    GROUP BY job_key, model, cu_count, kernel_key
    HAVING count(*) > 1
)
SELECT usual.job_key, host_key, topology_key, node_id, min(rank), count(*), sum(timed),
    sum(own.calls * own.mean_ns) / sum(own.calls * usual.mean_ns),
    (SELECT started_at FROM cache.job WHERE job_key = usual.job_key)
FROM usual, unnest(gpus) own
WHERE own.calls BETWEEN usual.calls / 2 AND usual.calls * 2 -- Otherwise it is doing other work.
GROUP BY usual.job_key, host_key, topology_key, node_id
HAVING sum(timed) >= 30;
