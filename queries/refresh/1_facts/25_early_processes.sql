-- Processes that came before their topology are derived again. Each gets a mark of its own,
-- so that one that a rule fails on cannot hold the topology back.
INSERT INTO cache.mark (since, kind, host_key, process_key)
SELECT (SELECT min(since) FROM mark), 'process', p.host_key, process_key
FROM whole JOIN ledger.process p USING (topology_key) JOIN cache.process c USING (process_key)
WHERE c.derivation_key IS NULL;
