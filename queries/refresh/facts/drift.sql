-- Keeps the stretches in which a host's firmware differed from its cluster's. That depends on every host, so it is
-- known to hold only since the cluster's last change of hardware, and is looked at only when there may be another.
-- Reads:  mark, whole_topology, drifted_host, rules.firmware_drift, ledger.host, cache.topology_span,
--         cache.coverage, cache.drift
-- Writes: drifted_host, cache.drift, disturbed_host
INSERT INTO drifted_host (host_key, changed_at, is_drifted)
WITH changed AS MATERIALIZED ( -- so that the fleet is read only if this has a row
    SELECT cluster, (
        SELECT max(valid_from) FROM cache.topology_span JOIN ledger.host peer USING (host_key)
        WHERE peer.cluster = h.cluster) AS changed_at
    FROM ledger.host h
    WHERE host_key = ANY (ARRAY(
        -- A collector that starts again announces the topology that the host already had.
        SELECT host_key FROM mark JOIN whole_topology USING (topology_key)
        WHERE is_new OR read_at IS NULL
           OR (SELECT true FROM cache.topology_span WHERE (host_key, valid_from) = (mark.host_key, read_at) LIMIT 1)
        UNION
        -- A host counts from its first heartbeat, which may be taken after its topology.
        SELECT host_key FROM mark
        WHERE kind = 'heartbeat'
          AND (SELECT covered = '{}' FROM cache.coverage WHERE host_key = mark.host_key) IS NOT false))
    GROUP BY cluster
)
SELECT host_key, changed_at, bool_or(is_drifted)
FROM (
    SELECT cluster, host_key, true AS is_drifted FROM rules.firmware_drift
    UNION ALL
    SELECT cluster, host_key, false FROM cache.drift JOIN ledger.host USING (host_key) WHERE until IS NULL
) found
JOIN changed USING (cluster)
WHERE EXISTS (SELECT FROM changed) AND changed_at IS NOT NULL
GROUP BY host_key, changed_at
HAVING bool_and(is_drifted) OR NOT bool_or(is_drifted);

UPDATE cache.drift d
SET until = greatest(changed_at, since)
FROM drifted_host h
WHERE d.host_key = h.host_key AND until IS NULL AND NOT is_drifted;

INSERT INTO cache.drift (host_key, since) SELECT host_key, changed_at FROM drifted_host WHERE is_drifted;

INSERT INTO disturbed_host (host_key, during) SELECT host_key, tstzrange(changed_at, NULL) FROM drifted_host;
