-- Queues again the processes and samples that came before their topology. They get marks of their own,
-- so that one that a rule fails on cannot hold the topology back.
-- Needs:  whole_topology
-- Reads:  mark, whole_topology, ledger.process, ledger.samples, ledger.topology, cache.process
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

-- A sample can be older than any reading of its topology, so they are not looked for by time.
INSERT INTO cache.mark (since, kind, host_key, during)
SELECT (SELECT min(since) FROM mark), 'samples', host_key, during
FROM whole_topology t, LATERAL (
    SELECT host_key, tstzrange(min(lower(during)), max(upper(during)), '[]') AS during
    FROM ledger.samples
    WHERE host_key = (SELECT host_key FROM ledger.topology WHERE topology_key = t.topology_key)
      AND topology_key = t.topology_key AND is_new
    GROUP BY host_key
) early;
