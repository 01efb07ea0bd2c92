SELECT qos, asked_gpus, asked_nodes, gpu_type, (1e9 * extract(epoch FROM time_limit))::bigint AS time_limit_ns, tasks,
    (1e9 * extract(epoch FROM waited))::bigint AS waited_ns, is_waiting, reason, node_list, restarts,
    image, image_digest, workload_kind, workload
FROM job_requests WHERE job_key = $1
