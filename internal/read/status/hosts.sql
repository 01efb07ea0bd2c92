-- The hosts that most need a look.
SELECT cluster, host, state, date_trunc('second', now() - last_heartbeat_at) AS heard_ago,
    round(extract(epoch FROM lag), 1) AS lag_s,
    cards, gpu_nodes, dropped_facts + dropped_detail AS dropped, array_to_string(failing_sources, ', ') AS failing
FROM hosts
ORDER BY state = 'silent' DESC, state = 'unknown' DESC, failing_sources <> '{}' DESC,
    abs(extract(epoch FROM lag)) > 60 IS TRUE DESC, dropped_facts + dropped_detail DESC NULLS LAST, cluster, host
LIMIT $1
