-- Run once by a superuser, connected to gpuledger's database. It makes the three
-- roles; give each a password, or make your own login roles members of them.
DO $$
DECLARE
    name text;
    writer regprocedure;
BEGIN
    FOREACH name IN ARRAY '{gpuledger_owner,gpuledger_ingest,gpuledger_reader}'::text[] LOOP
        IF to_regrole(name) IS NULL THEN
            EXECUTE format('CREATE ROLE %I LOGIN', name);
            -- Where the tables came first, this has the next `gpuledger migrate` grant the new role its rights.
            IF to_regclass('ledger.rules_version') IS NOT NULL THEN
                DELETE FROM ledger.rules_version;
            END IF;
        END IF;
    END LOOP;
    EXECUTE format('ALTER DATABASE %I OWNER TO gpuledger_owner', current_database());
    EXECUTE format('REVOKE ALL ON DATABASE %I FROM PUBLIC', current_database());
    EXECUTE format('GRANT CONNECT, TEMPORARY ON DATABASE %I TO gpuledger_ingest', current_database());
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO gpuledger_reader', current_database());

    -- By default these let any role write large objects or the write-ahead log.
    FOR writer IN
        SELECT oid FROM pg_proc
        WHERE proname IN ('lo_creat', 'lo_create', 'lo_from_bytea', 'pg_logical_emit_message')
    LOOP
        EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', writer);
    END LOOP;
END $$;

ALTER SCHEMA public OWNER TO gpuledger_owner;
REVOKE CREATE ON SCHEMA public FROM PUBLIC;
