-- Gives the roles of roles.sql their rights, where a site has made them.
REVOKE EXECUTE ON PROCEDURE rules.describe FROM PUBLIC;
REVOKE EXECUTE ON FUNCTION ledger.keep_days, ledger.add_quarters, ledger.end_reader FROM PUBLIC;
-- These read with the owner's rights, and tell of all users.
REVOKE EXECUTE ON FUNCTION public.usage_between, public.usage_by_partition FROM PUBLIC;

-- Views call functions in this schema with the reader's own rights.
GRANT USAGE ON SCHEMA rules TO PUBLIC;

-- By this, `gpuledger check` tells with a reader's rights whether the schema is its own release's.
CREATE OR REPLACE VIEW rules.installed AS SELECT hash FROM ledger.rules_version;

DO $$
DECLARE
    name regclass;
BEGIN
    IF to_regrole('gpuledger_ingest') IS NULL OR to_regrole('gpuledger_reader') IS NULL THEN
        RETURN;
    END IF;
    GRANT USAGE ON SCHEMA ledger, cache TO gpuledger_ingest;
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ledger, cache TO gpuledger_ingest;
    GRANT SELECT ON ALL TABLES IN SCHEMA rules TO gpuledger_ingest;
    GRANT SELECT ON gpuledger_migrations TO gpuledger_ingest;
    GRANT SELECT ON rules.installed TO gpuledger_reader;
    GRANT EXECUTE ON FUNCTION ledger.keep_days, ledger.add_quarters, ledger.end_reader TO gpuledger_ingest;
    GRANT EXECUTE ON FUNCTION public.usage_between, public.usage_by_partition TO gpuledger_reader, gpuledger_ingest;
    FOR name IN
        SELECT oid FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relkind = 'v'
          AND relowner = (SELECT nspowner FROM pg_namespace WHERE nspname = 'ledger')
    LOOP
        EXECUTE format('GRANT SELECT ON %s TO gpuledger_reader, gpuledger_ingest', name);
    END LOOP;
END $$;
