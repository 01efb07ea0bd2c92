SELECT host_key, cluster, host, state, last_heartbeat_at, coalesce(version, '') AS version,
    coalesce(dropped_facts + dropped_detail, 0) AS dropped, failing_sources
FROM hosts
WHERE @host IN (host, host_key::text)
