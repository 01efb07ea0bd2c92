SELECT kernel, graph_calls
FROM job_kernels WHERE job_key = $1 AND graph_calls > 0
ORDER BY graph_calls DESC, kernel LIMIT 20
