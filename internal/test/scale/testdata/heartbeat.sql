-- Stands in for the heartbeats of the year's hosts.
UPDATE ledger.run SET uptime_ns = uptime_ns + 1e9 * extract(epoch FROM now() - read_at), read_at = now(), received_at = now()
WHERE (host_key, run_id) IN (SELECT host_key, run_id FROM cache.host);

UPDATE cache.coverage SET covered = covered + multirange(tstzrange(upper(covered), greatest(upper(covered), now())));
