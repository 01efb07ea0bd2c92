-- Sets the stored stretches beside the new ones, and replaces those that differ.
-- Reads:  taken_host, stale_process, stale_share, either_stretch, changed_stretch, cache.stretch
-- Writes: either_stretch, changed_stretch, cache.stretch
INSERT INTO either_stretch (
    stored_at, host_key, owner_key, kind, topology_key, nodes, process_key, pid, start_ticks, holder, account,
    user_name, during)
SELECT ctid, host_key, owner_key, kind, topology_key, nodes, process_key, pid, start_ticks, holder, account,
    user_name, during
FROM cache.stretch
-- Each OFFSET 0 has its owners looked up in the index, however many stretches they have.
WHERE ctid = ANY (ARRAY(
    SELECT place FROM taken_host h, LATERAL (
        SELECT ctid FROM cache.stretch WHERE (owner_key, host_key) = (h.host_key, h.host_key) OFFSET 0
    ) of_topologies (place)
    UNION
    SELECT place FROM stale_share s, LATERAL (
        SELECT ctid FROM cache.stretch WHERE (owner_key, host_key) = (s.job_key, s.host_key) AND pid IS NULL OFFSET 0
    ) of_grants (place)
    UNION
    SELECT place FROM stale_share s, LATERAL (
        SELECT ctid FROM cache.stretch WHERE (owner_key, host_key) = (s.job_key, s.host_key) AND s.is_whole OFFSET 0
    ) of_whole_jobs (place)
    UNION
    SELECT place FROM stale_process p, LATERAL (
        SELECT ctid FROM cache.stretch
        WHERE (owner_key, host_key, pid) = (p.job_key, p.host_key, p.pid)
          AND coalesce(process_key = p.process_key, start_ticks = p.start_ticks) -- Release 0.1 stored no key.
        OFFSET 0
    ) of_processes (place)));

INSERT INTO changed_stretch (
    stored_at, host_key, owner_key, kind, topology_key, nodes, process_key, pid, start_ticks, holder, account,
    user_name, during, was_during)
SELECT *
FROM (
    SELECT array_agg(stored_at), host_key, owner_key, kind, topology_key, nodes, process_key, pid, start_ticks,
        holder, account, user_name,
        coalesce(range_agg(during) FILTER (WHERE stored_at IS NULL), '{}') AS during,
        coalesce(range_agg(during) FILTER (WHERE stored_at IS NOT NULL), '{}') AS was_during
    FROM either_stretch
    GROUP BY host_key, owner_key, kind, topology_key, nodes, process_key, pid, start_ticks, holder, account, user_name
) compared
WHERE during <> was_during;

-- As an array, the rows are fetched directly.
DELETE FROM cache.stretch WHERE ctid = ANY (ARRAY(SELECT unnest(stored_at) FROM changed_stretch));

INSERT INTO cache.stretch (
    host_key, owner_key, kind, topology_key, nodes, process_key, pid, start_ticks, holder, account, user_name, during)
SELECT host_key, owner_key, kind, topology_key, nodes, process_key, pid, start_ticks, holder, account, user_name,
    unnest(during)
FROM changed_stretch;
