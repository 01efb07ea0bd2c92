SELECT kernel, calls, timed, total_ns, mean_ns, share, estimated
FROM job_kernels WHERE job_key = $1 AND calls > 0
ORDER BY total_ns DESC NULLS LAST, calls DESC, kernel LIMIT 20
