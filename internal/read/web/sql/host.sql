SELECT host_key, cluster, host, last_heartbeat_at, coalesce(version, '') AS version,
    CASE WHEN rules.is_retired(last_heartbeat_at) THEN 'retired'
        WHEN state = 'reporting' AND host_key IN (SELECT host_key FROM source_failures WHERE is_open AND is_blind)
            THEN 'cannot list processes'
        ELSE state
    END AS state,
    coalesce(dropped_facts + dropped_detail, 0) AS dropped, failing_sources,
    coalesce((
        SELECT string_agg(concat_ws(': ', state, left(reason, 100)), '; ') FROM host_offers o
        WHERE o.cluster = hosts.cluster AND rules.is_same_host(node, hosts.host) AND state <> 'up'), '') AS closed
FROM hosts
WHERE lower(@host) IN (lower(host), host_key::text) AND @cluster IN ('', cluster)
