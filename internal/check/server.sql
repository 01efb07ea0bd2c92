-- What any login can learn of a server, before there are tables.
SELECT current_setting('server_version_num')::integer / 10000 AS version,
    EXISTS (SELECT FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)) AS has_lz4,
    current_setting('fsync')::boolean AS is_durable,
    array(
        SELECT name FROM unnest('{gpuledger_owner,gpuledger_ingest,gpuledger_reader,gpuledger_user}'::text[]) name
        WHERE to_regrole(name) IS NULL
    ) AS missing_roles,
    coalesce(pg_has_role(to_regrole('gpuledger_owner')::oid, 'pg_signal_backend', 'USAGE'), false) AS can_end_readers,
    has_function_privilege('public', 'lo_create(oid)', 'EXECUTE') AS readers_can_fill,
    pg_database_size(current_database()) AS bytes,
    pg_backend_pid() AS pid
