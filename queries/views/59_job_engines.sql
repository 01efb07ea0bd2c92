-- What the probe saw of each process's engines: rows that count executions, and rows that give GPU time.
CREATE OR REPLACE VIEW rules.observed_engine AS
SELECT p.job_key, p.host, p.topology_key, seen.node_id, p.plugins, p.settings, seen.engine_id, p.rank,
    seen.executions, seen.gpu_ns
FROM rules.engine_process p
CROSS JOIN LATERAL (
    SELECT nullif(node_id, -1) AS node_id, engine_id, executions, NULL AS gpu_ns
    FROM ledger.engine_use
    WHERE process_key = p.process_key
    UNION ALL
    SELECT node_id, engine_id, NULL, sum(total_ns)
    FROM ledger.kernel_totals, unnest(totals)
    WHERE process_key = p.process_key AND engine_id IS NOT NULL
    GROUP BY node_id, engine_id
    OFFSET 0 -- by index for each process, however wide the job
) seen;

-- The prediction beside the observation. They meet in a GROUP BY, since a join would not match NULL with NULL.
CREATE OR REPLACE VIEW rules.job_engine AS
SELECT job_key, host, topology_key, node_id, plugins, settings, engine_id,
    min(place) AS place, min(reason_code) AS reason_code, min(reason) AS reason, min(first_for) AS first_for,
    rules.as_bigint(sum(executions)) AS executions, rules.as_bigint(sum(gpu_ns)) AS gpu_ns,
    array_agg(rank) FILTER (WHERE executions IS NOT NULL) AS ranks
FROM (
    SELECT job_key, host, topology_key, node_id, plugins, settings, engine_id, place, reason_code, reason, first_for,
        NULL AS executions, NULL AS gpu_ns, NULL AS rank
    FROM rules.predicted_engine
    UNION ALL
    SELECT job_key, host, topology_key, node_id, plugins, settings, engine_id, NULL, NULL, NULL, NULL,
        executions, gpu_ns, rank
    FROM rules.observed_engine
) fact
GROUP BY job_key, host, topology_key, node_id, plugins, settings, engine_id;

CREATE OR REPLACE VIEW job_engines AS
SELECT j.job_id, j.job_key, e.host, e.topology_key, e.node_id,
    coalesce(c.engine, rules.engine_hex(nullif(e.engine_id, 0))) AS engine, nullif(e.engine_id, 0) AS engine_id,
    e.place AS predicted_place, coalesce(e.reason, rules.engine_reason(why.code, NULL, NULL)) AS reason,
    c.operations, e.first_for, e.executions, e.gpu_ns, number_list(e.ranks) AS ranks, e.plugins, e.settings,
    why.code AS reason_code
FROM cache.job j
CROSS JOIN LATERAL (
    SELECT * FROM rules.job_engine WHERE job_key = j.job_key
    OFFSET 0 -- job by job, so that a filter on job_id reaches the indexes as one on job_key does
) e
CROSS JOIN LATERAL (
    SELECT coalesce(e.reason_code, CASE e.engine_id WHEN 0 THEN 'unnamed' ELSE 'not_offered' END) AS code
) why
LEFT JOIN engine_catalogue c USING (engine_id);

CALL rules.describe('job_engines',
    'Predicted and observed hipDNN engines for each job, GPU and engine. '
    'Processes with other plugins or settings get rows of their own. Filter it by job.', $$
    engine: The engine's name, or its id in hex if the catalogue lacks it. NULL if not even the id is known.
    engine_id: hipDNN's id for it.
    predicted_place: Its place among the catalogue's engines in the order that hipDNN tries, from 1; ties share a \
        place. NULL if it has none or the order is unknown.
    reason: Why it has that place, or none.
    operations: The kinds of operation that it serves.
    first_for: The operations for which no engine is predicted ahead of it. Shapes and types can still rule it out.
    executions: Its successful calls of hipdnnBackendExecute. NULL if the probe saw none, or did not run.
    gpu_ns: The GPU time of the kernels launched inside those calls, scaled up from the timed sample.
    ranks: The ranks that ran it.
    plugins: The engine plugins that the processes were seen with.
    settings: Their HIPDNN_ variables that bear on the order.
    reason_code: The reason as a code. With a place: static, static_tie, listed or default. Without: left_out, \
        other_processor, not_offered, order_unknown, plugin_unknown or unnamed.
$$);
