-- The readers' open transactions in this database. An idle session that keeps an advisory lock counts as one.
-- Their ages are not here, because Postgres shows those only to a role that may read everyone's queries.
CREATE OR REPLACE FUNCTION ledger.reader_transactions()
RETURNS TABLE (pid integer, transaction text, role name, application text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT a.pid, l.virtualtransaction, a.usename, coalesce(a.application_name, '')
    FROM pg_stat_activity a
    JOIN pg_locks l ON l.pid = a.pid -- every transaction holds at least one
    LEFT JOIN pg_class locked ON locked.oid = l.relation
    WHERE a.datname = current_database()
      AND a.usename IS NOT NULL
      -- Whoever can reach the tables, or copy the server, is more than a reader. That includes any backup.
      AND NOT EXISTS (
          SELECT FROM pg_roles r
          WHERE pg_has_role(a.usesysid, r.oid, 'MEMBER')
            AND (r.rolreplication OR has_schema_privilege(r.oid, 'ledger', 'USAGE')))
    GROUP BY a.pid, l.virtualtransaction, a.usesysid, a.usename, a.application_name
    -- A role outside these two counts once it reads the tables, as through a view of the site's own.
    HAVING pg_has_role(a.usesysid, to_regrole('gpuledger_reader'), 'MEMBER')
        OR pg_has_role(a.usesysid, to_regrole('gpuledger_user'), 'MEMBER')
        OR bool_or(locked.relnamespace IN ('ledger'::regnamespace, 'cache'::regnamespace))
$$;

-- Ends a reader's session if it is still in that transaction, and tells whether it did.
-- It runs as the owner, so that an ingester needs no right with which it could end any other session.
CREATE OR REPLACE FUNCTION ledger.end_reader(pid integer, transaction text) RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(bool_or(pg_terminate_backend(reader.pid)), false)
    FROM ledger.reader_transactions() reader
    WHERE reader.pid = end_reader.pid AND reader.transaction = end_reader.transaction
$$;
