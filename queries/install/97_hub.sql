-- On a hub, replaces each public view by the union of its members'. The scripts before this one have just defined
-- the views as in any database, which gives their columns. No member is asked anything here.
DO $$
DECLARE
    -- Most rows belong to one cluster, and so to one member. These do not.
    merges constant jsonb := jsonb_build_object(
        'kernels', 'SELECT DISTINCT ON (kernel_key) %s FROM %s ORDER BY kernel_key, member',
        'graph_kernels', 'SELECT DISTINCT %s FROM %s',
        'site_engines', 'SELECT DISTINCT %s FROM %s',
        'site_prices', 'SELECT DISTINCT %s FROM %s',
        'site_coordinators', 'SELECT DISTINCT %s FROM %s',
        'engine_catalogue', 'SELECT DISTINCT ON (engine_id) %s FROM %s ORDER BY engine_id, from_site DESC, member',
        'gpu_models', 'SELECT DISTINCT ON (model) %s FROM %s ORDER BY model, vram_bytes DESC NULLS LAST, member',
        'refresh_backlog', $merge$
            SELECT sum(items)::bigint AS items, min(oldest_at) AS oldest_at, min(oldest_queued_at) AS oldest_queued_at,
                max(old_rules_before) AS old_rules_before
            FROM %2$s $merge$,
        'pipeline_health', $merge$
            SELECT part, (array_agg(is_working ORDER BY is_working IS FALSE DESC, is_working IS NULL DESC))[1]
                    AS is_working,
                string_agg(member || ': ' || detail, '; ' ORDER BY is_working IS TRUE, member) AS detail,
                min(heard_until) AS heard_until
            FROM %2$s GROUP BY part $merge$);
    server record;
    view record;
BEGIN
    FOR server IN SELECT srvname AS name FROM pg_foreign_server WHERE srvtype = 'gpuledger' LOOP
        EXECUTE format('DROP SCHEMA IF EXISTS %I CASCADE', 'member_' || server.name);
        IF server.name IN (SELECT name FROM ledger.member) THEN
            EXECUTE format('CREATE SCHEMA %I', 'member_' || server.name);
        ELSE
            EXECUTE format('DROP SERVER %I CASCADE', server.name);
        END IF;
    END LOOP;
    IF NOT EXISTS (SELECT FROM ledger.member) THEN
        RETURN;
    END IF;

    FOR view IN
        SELECT relname AS name, string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS columns,
            string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum) AS typed
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE pg_class.oid = ANY (string_to_array(trim(current_setting('gpuledger.described')), ' ')::oid[])
        GROUP BY relname
    LOOP
        FOR server IN SELECT name FROM ledger.member LOOP
            EXECUTE format('CREATE FOREIGN TABLE %I.%I (%s) SERVER %I OPTIONS (schema_name %L)',
                'member_' || server.name, view.name, view.typed, server.name, 'public');
        END LOOP;

        EXECUTE format('CREATE OR REPLACE VIEW public.%I AS ', view.name) || format(
            coalesce(merges ->> view.name, 'SELECT %s FROM %s'), view.columns,
            (
                SELECT '(' || string_agg(
                    format('SELECT %L::text AS member, * FROM %I.%I', name, 'member_' || name, view.name),
                    ' UNION ALL ' ORDER BY name) || ') members'
                FROM ledger.member
            ));
    END LOOP;
END $$;
