CREATE OR REPLACE VIEW kernel_launches AS
SELECT p.job_id, p.job_key, p.host, p.pid, p.process_key, p.rank, l.node_id, k.demangled AS kernel, l.duration_ns,
    CASE WHEN chunk.wall_clock
            THEN 'epoch'::timestamptz + (chunk.origin_ns + l.start_ns) / 1000 * interval '1 microsecond'
        WHEN p.from_trace
            THEN rules.wall_time(chunk.origin_ns + l.start_ns, p.start_ticks * 10000000, p.started_at)
    END AS started_at,
    chunk.origin_ns + l.start_ns - l.queued_ns AS queued_ns,
    chunk.origin_ns + l.start_ns - l.submit_ns AS submit_ns,
    chunk.origin_ns + l.start_ns AS start_ns,
    chunk.origin_ns + l.start_ns + l.duration_ns AS end_ns,
    l.queued_ns - l.submit_ns AS queue_time_ns, l.submit_ns AS submit_time_ns,
    l.queued_ns + l.duration_ns AS total_time_ns,
    l.stream, l.grid, l.block, l.engine_id, k.name AS symbol, p.topology_key, l.correction_ns
FROM rules.process p
JOIN ledger.launches chunk USING (process_key)
CROSS JOIN LATERAL (
    -- Appending an empty string makes a decompressed copy.
    SELECT chunk.launches AS n, chunk.shape || '' AS shape,
        chunk.start_ns || '' AS start_ns, chunk.duration_ns || '' AS duration_ns,
        chunk.queued_ns || '' AS queued_ns, chunk.submit_ns || '' AS submit_ns,
        chunk.correction_ns || '' AS correction_ns
    OFFSET 0 -- once for each chunk, and not for every byte that is read
) packed
CROSS JOIN LATERAL (
    SELECT shape.*,
        rules.packed_time(packed.start_ns, n, i) AS start_ns,
        rules.packed_time(packed.duration_ns, n, i) AS duration_ns,
        rules.packed_time(packed.queued_ns, n, i) AS queued_ns,
        rules.packed_time(packed.submit_ns, n, i) AS submit_ns,
        rules.packed_time(packed.correction_ns, n, i) AS correction_ns
    FROM (SELECT generate_series(0, n - 1) AS i) launch
    JOIN unnest(chunk.shapes) WITH ORDINALITY shape
        ON shape.ordinality = 1 + get_byte(packed.shape, i) + 256 * get_byte(packed.shape, n + i)
    OFFSET 0 -- each time is unpacked once, however many columns use it
) l
LEFT JOIN ledger.kernel k USING (kernel_key);

CALL rules.describe('kernel_launches',
    'The timed launches that were kept one by one: a few a second by default, '
    'and all with run --all or from a trace. Filter it by job.', $$
    duration_ns: From start to end on the GPU.
    started_at: Its start; NULL where a trace's wall time is unknown.
    queued_ns: When the program launched it, on the clock of start_ns.
    submit_ns: When the runtime gave it to the device; OpenCL only.
    start_ns, end_ns: Nanoseconds of Unix time, or of its own clock for a trace that counts from the host's boot.
    queue_time_ns: From queued to submitted; OpenCL only.
    submit_time_ns: From submitted to started; OpenCL only.
    total_time_ns: From queued to ended.
    stream: The stream or queue, as a number that means something within its process.
    grid: x, y and z in work-items, not blocks; one number where a trace gives only their product.
    block: The same for one workgroup.
    engine_id: The hipDNN engine that launched it.
    symbol: The kernel's name as the runtime or the trace has it.
    correction_ns: What the probe took off the time between HIP's events: add it to duration_ns for the raw time. \
        NULL for a trace, and for the probe of release 0.1.
$$);

CREATE OR REPLACE VIEW rules.kernel_total AS
SELECT c.job_key, c.process_key, t.*
FROM cache.process c JOIN ledger.kernel_totals USING (process_key), unnest(coalesce(job_totals, totals)) t;

CREATE OR REPLACE VIEW process_kernels AS
SELECT p.job_id, p.job_key, p.host, p.pid, p.process_key, p.rank, p.topology_key, t.node_id,
    k.demangled AS kernel, t.engine_id, t.calls, t.timed, t.total_ns, t.total_ns / nullif(t.calls, 0) AS mean_ns,
    t.timed < t.calls AS estimated, k.name AS symbol, t.correction_ns, coalesce(t.graph_calls, 0) AS graph_calls,
    job_totals IS NOT NULL AS folded
FROM rules.process p
JOIN ledger.kernel_totals USING (process_key)
CROSS JOIN unnest(totals) t
LEFT JOIN ledger.kernel k USING (kernel_key);

-- Postgres works out the percentiles only if they are asked for, and only for the rows within a LIMIT.
CREATE OR REPLACE VIEW job_kernels AS
SELECT j.job_id, j.job_key, k.demangled AS kernel, t.calls, t.timed, t.total_ns,
    t.total_ns / nullif(t.calls, 0) AS mean_ns,
    rules.percentile_ns(t.parts, t.histograms, 0.5) AS p50_ns,
    rules.percentile_ns(t.parts, t.histograms, 0.99) AS p99_ns,
    t.share, t.timed < t.calls AS estimated, k.name AS symbol, t.correction_ns, t.graph_calls
FROM cache.job j
CROSS JOIN LATERAL (
    SELECT sums.*, (total_ns / nullif(sum(total_ns) OVER (), 0))::float8 AS share
    FROM (
        SELECT kernel_key, rules.as_bigint(sum(calls)) AS calls, rules.as_bigint(sum(timed)) AS timed,
            array_agg(parts[ordinality]) FILTER (WHERE buckets IS NOT NULL) AS parts,
            array_agg(histograms[ordinality]) AS histograms,
            rules.as_bigint(coalesce(sum(graph_calls), 0)) AS graph_calls,
            -- Calls on a GPU where none was timed count at the mean of the others.
            rules.as_bigint(sum(total_ns) * sum(calls) / nullif(sum(calls) FILTER (WHERE total_ns IS NOT NULL), 0))
                AS total_ns,
            rules.as_bigint(sum(correction_ns) * sum(calls) / nullif(sum(calls) FILTER (WHERE total_ns IS NOT NULL), 0))
                AS correction_ns
        FROM (
            -- Appending an empty array makes a decompressed copy, and only if a percentile is asked for.
            SELECT coalesce(job_totals, totals) AS totals,
                coalesce(job_totals, totals) || '{}'::ledger.kernel_total[] AS parts,
                histograms || '{}'::bytea[] AS histograms
            FROM cache.process JOIN ledger.kernel_totals USING (process_key)
            WHERE job_key = j.job_key
            OFFSET 0 -- once for each row, and not for each of its totals
        ) stored, unnest(totals) WITH ORDINALITY
        GROUP BY kernel_key
    ) sums
) t
LEFT JOIN ledger.kernel k USING (kernel_key);

DO $do$
DECLARE
    meanings constant text := $$
        engine_id: The hipDNN engine that launched it.
        calls: Launches, counted exactly. A graph has a row of its own, and its replays are its calls.
        timed: How many of them were timed: the size of the sample.
        total_ns: GPU time of all calls; scaled up from the sample if estimated.
        mean_ns: total_ns divided by calls.
        p50_ns, p99_ns: From a histogram of the sample, to within 2.2%.
        share: Its part of the job's kernel time, from 0 to 1.
        estimated: Whether fewer launches were timed than counted.
        symbol: The kernel's name as the runtime or the trace has it.
        correction_ns: What the probe took off the times between HIP's events: add it to total_ns for the raw time. \
            NULL for a trace, and for the probe of release 0.1.
        graph_calls: How often it ran inside graphs, counted exactly. Those runs are not in calls or total_ns: \
            their time is unknown, and is part of the graphs'.
        folded: Whether --fold-days has left the process only the job's costliest kernels, and those of engines.
    $$;
BEGIN
    CALL rules.describe('process_kernels',
        'Kernel totals for each process, GPU and engine. Filter it by job.', meanings);
    CALL rules.describe('job_kernels',
        'Kernel totals for each job. They outlive kernel_launches. Filter it by job.', meanings);
END $do$;

CREATE OR REPLACE VIEW graph_kernels AS
SELECT whole.name AS graph, k.demangled AS kernel, held.times, k.name AS symbol
FROM ledger.graph g
JOIN ledger.kernel whole ON whole.kernel_key = g.graph_key
CROSS JOIN unnest(g.kernel_keys, g.times) held (kernel_key, times)
LEFT JOIN ledger.kernel k ON k.kernel_key = held.kernel_key;

CALL rules.describe('graph_kernels', 'The kernels that each HIP graph holds. Filter it by graph.', $$
    graph: Its name, which is its kernel in job_kernels. It follows from its kernels, with their grids and blocks.
    times: How often one replay runs the kernel.
    symbol: The kernel's name as the runtime has it.
$$);
