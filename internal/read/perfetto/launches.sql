-- A job's kept launches in the order of their starts. Those with no known wall time come last.
SELECT process_key, host, coalesce(pid, 0), rank, coalesce(kernel, '(unnamed)'),
    coalesce(nullif(symbol, kernel), ''), started_at, start_ns, duration_ns,
    node_id, stream, grid, block, start_ns - queued_ns, correction_ns, engine_id
FROM kernel_launches
WHERE job_key = $1
ORDER BY started_at, start_ns
