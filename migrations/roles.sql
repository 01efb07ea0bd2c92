-- Run in gpuledger's database by a superuser, or by its owner if that may create roles. It makes three roles that
-- log in; give each a password, or make your own login roles members of them. Members of a fourth, gpuledger_user,
-- see only their own jobs. It is one statement, so it does all or nothing, and it is safe to run again.
DO $$
DECLARE
    name text;
    writer regprocedure;
    may_revoke boolean;
    setting text;
    lacks_rights boolean := false;
BEGIN
    FOREACH name IN ARRAY '{gpuledger_owner,gpuledger_ingest,gpuledger_reader}'::text[] LOOP
        IF to_regrole(name) IS NULL THEN
            EXECUTE format('CREATE ROLE %I LOGIN', name);
            lacks_rights := true;
        END IF;
    END LOOP;
    IF to_regrole('gpuledger_user') IS NULL THEN
        CREATE ROLE gpuledger_user;
        lacks_rights := lacks_rights OR to_regnamespace('own') IS NOT NULL;
    END IF;
    -- Only a member of a role can hand a database to it, and grant rights on that database afterwards.
    IF NOT pg_has_role('gpuledger_owner', 'USAGE') THEN
        EXECUTE format('GRANT gpuledger_owner TO %I', current_user);
    END IF;
    -- Where the tables came first, this has the next `gpuledger migrate` grant the new roles their rights.
    IF lacks_rights AND to_regclass('ledger.rules_version') IS NOT NULL THEN
        DELETE FROM ledger.rules_version;
    END IF;
    -- This shows a reader nothing new. It lets serve give up its rights for a user's.
    IF NOT pg_has_role('gpuledger_reader', 'gpuledger_user', 'MEMBER') THEN
        GRANT gpuledger_user TO gpuledger_reader;
    END IF;

    EXECUTE format('ALTER DATABASE %I OWNER TO gpuledger_owner', current_database());
    EXECUTE format('REVOKE ALL ON DATABASE %I FROM PUBLIC', current_database());
    EXECUTE format('GRANT CONNECT, TEMPORARY ON DATABASE %I TO gpuledger_ingest', current_database());
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO gpuledger_reader, gpuledger_user', current_database());
    ALTER SCHEMA public OWNER TO gpuledger_owner;
    REVOKE CREATE ON SCHEMA public FROM PUBLIC;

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

    -- By default these let any role write large objects or the write-ahead log. Only their owner can change that.
    FOR writer, may_revoke IN
        SELECT oid, pg_has_role(proowner, 'USAGE') FROM pg_proc
        WHERE proname IN ('lo_creat', 'lo_create', 'lo_from_bytea', 'pg_logical_emit_message')
          AND has_function_privilege('public', oid, 'EXECUTE')
    LOOP
        IF NOT may_revoke THEN
            RAISE WARNING 'readers can fill the disk with large objects or log records, '
                'since only a superuser can take away those functions';
            EXIT;
        END IF;
        EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', writer);
    END LOOP;
END $$;
