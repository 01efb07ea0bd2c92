-- Run by a superuser, connected to gpuledger's database. It makes three roles that log in; give each
-- a password, or make your own login roles members of them. Members of a fourth, gpuledger_user, see only their
-- own jobs. It is safe to run again.
DO $$
DECLARE
    name text;
    writer regprocedure;
    setting text;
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
    IF to_regrole('gpuledger_user') IS NULL THEN
        CREATE ROLE gpuledger_user;
        IF to_regnamespace('own') IS NOT NULL THEN
            DELETE FROM ledger.rules_version;
        END IF;
    END IF;
    -- This shows a reader nothing new. It lets serve give up its rights for a user's.
    IF NOT pg_has_role('gpuledger_reader', 'gpuledger_user', 'MEMBER') THEN
        GRANT gpuledger_user TO gpuledger_reader;
    END IF;

    EXECUTE format('ALTER DATABASE %I OWNER TO gpuledger_owner', current_database());
    EXECUTE format('REVOKE ALL ON DATABASE %I FROM PUBLIC', current_database());
    EXECUTE format('GRANT CONNECT, TEMPORARY ON DATABASE %I TO gpuledger_ingest', current_database());
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO gpuledger_reader, gpuledger_user', current_database());

    -- A reader that idles in a transaction, or leaves its rows unread, keeps locks and a snapshot.
    -- A value that the site has chosen stays.
    FOREACH setting IN ARRAY '{idle_in_transaction_session_timeout,tcp_user_timeout}'::text[] LOOP
        PERFORM FROM pg_roles, unnest(rolconfig) chosen
        WHERE rolname = 'gpuledger_reader' AND starts_with(chosen, setting || '=');
        IF NOT FOUND THEN
            EXECUTE format('ALTER ROLE gpuledger_reader SET %I = %L', setting, '10min');
        END IF;
    END LOOP;

    -- A reader can override those, and a role's members do not inherit them. ledger.end_reader needs this right.
    IF NOT pg_has_role('gpuledger_owner', 'pg_signal_backend', 'MEMBER') THEN
        BEGIN
            GRANT pg_signal_backend TO gpuledger_owner;
        EXCEPTION WHEN insufficient_privilege THEN
            RAISE WARNING 'ingesters cannot end readers until gpuledger_owner is granted pg_signal_backend';
        END;
    END IF;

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
