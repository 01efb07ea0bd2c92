-- The kernels that took longest, and those that ran most often inside graphs.
WITH kernel AS MATERIALIZED ( -- so that the processes' totals are summed once
    SELECT kernel, calls, timed, total_ns, mean_ns, share, estimated, graph_calls FROM job_kernels WHERE job_key = $1
)
SELECT
    ARRAY(
        SELECT to_json(k) FROM kernel k WHERE calls > 0 ORDER BY total_ns DESC NULLS LAST, calls DESC, kernel LIMIT 20
    ) AS launched,
    ARRAY(SELECT to_json(k) FROM kernel k WHERE graph_calls > 0 ORDER BY graph_calls DESC, kernel LIMIT 20) AS in_graphs
