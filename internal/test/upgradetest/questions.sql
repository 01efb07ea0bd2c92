-- One query a line. Their answers are stored with each fixture, so none may depend on the time at which it is asked.
SELECT job_id, job_key, job_name, user_name, account, started_at, ended_at, hosts, process_count FROM jobs ORDER BY 1
SELECT host, host_key, pid, process_key, job_id, rank, env, accessible, used FROM processes ORDER BY 1, 3
SELECT host, topology_key, model, count(*) FROM gpus GROUP BY 1, 2, 3 ORDER BY 1
SELECT job_id, host, node_id, hip_index FROM job_visibility WHERE granted ORDER BY 1, 2, 3
SELECT host, run_id, started_at, last_heartbeat_at, dropped_detail FROM collector_runs ORDER BY 1, 3
SELECT host, source, error, ended_at FROM source_failures
SELECT host, count(*), sum(busy_percent), sum(vram_bytes), max(sampled_at) FROM gpu_samples GROUP BY 1 ORDER BY 1
SELECT host, seen_at, correctable FROM gpu_errors ORDER BY 2
SELECT job_id, kernel, calls, total_ns FROM job_kernels ORDER BY 1, 2
SELECT job_id, kernel, start_ns, duration_ns FROM kernel_launches ORDER BY 3
SELECT job_id, round(granted_hours::numeric, 2), round(busy_hours::numeric, 2) FROM job_usage ORDER BY 1
SELECT count(*) FROM (SELECT FROM quarantine UNION ALL SELECT FROM refresh_failures) refused
