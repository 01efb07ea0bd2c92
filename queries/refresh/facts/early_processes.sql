-- Queues again the processes that came before their topology. Each gets a mark of its own,
-- so that one that a rule fails on cannot hold the topology back.
-- Reads:  mark, whole_topology, ledger.process, cache.process
-- Writes: cache.mark
INSERT INTO cache.mark (since, kind, host_key, process_key)
SELECT (SELECT min(since) FROM mark), 'process', host_key, process_key
FROM whole_topology t, LATERAL (
    SELECT host_key, process_key
    FROM ledger.process JOIN cache.process USING (process_key)
    WHERE topology_key = t.topology_key AND derivation_key IS NULL
    OFFSET 0 -- so that no process is read unless a topology is new
) early
WHERE is_new AND rules.has_gpus(topology_key);
