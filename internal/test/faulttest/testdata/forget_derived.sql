-- Empties all that is derived, and marks each record as if it had just landed.
DO $$
BEGIN
    EXECUTE (
        SELECT 'TRUNCATE ' || string_agg(oid::regclass::text, ', ') FROM pg_class
        WHERE relnamespace = 'cache'::regnamespace AND relkind = 'r' AND relname <> 'stage');
END $$;

INSERT INTO cache.mark (kind, host_key, topology_key) SELECT 'topology', host_key, topology_key FROM ledger.topology;
INSERT INTO cache.mark (kind, host_key, run_id, read_at) SELECT 'heartbeat', host_key, run_id, read_at FROM ledger.run;
INSERT INTO cache.mark (kind, host_key, read_at) SELECT 'failure', host_key, read_at FROM ledger.failure;
INSERT INTO cache.mark (kind, host_key, process_key) SELECT 'process', host_key, process_key FROM ledger.process;
INSERT INTO cache.mark (kind, host_key, during) SELECT 'samples', host_key, during FROM ledger.samples;
