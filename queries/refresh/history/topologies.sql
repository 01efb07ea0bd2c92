-- Marks the next topologies. They have no time, and go by their keys alone.
-- Reads:  taken_cursor, ledger.topology
-- Writes: past_item, cache.mark
WITH next AS (
    SELECT topology_key, host_key
    FROM ledger.topology
    WHERE topology_key < (SELECT before_key FROM taken_cursor WHERE part = 'topologies')
    ORDER BY topology_key DESC LIMIT current_setting('gpuledger.batch')::integer
), passed AS (
    INSERT INTO past_item (at, key) SELECT 'infinity', topology_key FROM next
)
INSERT INTO cache.mark (kind, host_key, topology_key) SELECT 'topology', host_key, topology_key FROM next;
