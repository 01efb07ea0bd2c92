SELECT node_id, cpu_cores_count AS cores, (
    SELECT sum(size_in_bytes)::bigint FROM agent_mem_banks WHERE host_key = a.host_key AND node_id = a.node_id
) AS memory_bytes
FROM agents a
WHERE host_key = @host AND type = 'CPU'
ORDER BY node_id
