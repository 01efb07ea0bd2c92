-- Locks all of gpuledger's views until the transaction ends, or fails within the limit below.
-- Readers reach the tables only through the views, so from then on no reader is in the way.
--
-- The limit is for all views together. It is well below deadlock_timeout, which is a second,
-- so Postgres never picks a reader as the victim of a deadlock with this transaction.
DO $$
DECLARE
    time_limit constant interval := '300 ms';
    usual_timeout constant text := current_setting('lock_timeout');
    deadline timestamptz;
    views regclass[];
    wanted regclass;
    ms_left integer;
BEGIN
    -- A query locks a view before those that it is built on, so the outermost go first here too.
    views := ARRAY(
        WITH RECURSIVE ours AS (
            SELECT c.oid
            FROM pg_class c
            JOIN pg_namespace ledger ON ledger.nspname = 'ledger' AND ledger.nspowner = c.relowner
            WHERE c.relkind = 'v' AND c.relnamespace::regnamespace::text IN ('own', 'public', 'rules')
        ), built_on AS MATERIALIZED ( -- read once, and not at each step of the recursion
            SELECT DISTINCT r.ev_class AS outer_view, d.refobjid AS inner_view
            FROM pg_rewrite r
            JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
            WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid <> r.ev_class
              AND r.ev_class IN (TABLE ours) AND d.refobjid IN (TABLE ours)
        ), nesting (oid, depth) AS (
            SELECT oid, 0 FROM ours
            UNION
            SELECT inner_view, depth + 1
            FROM nesting
            JOIN built_on ON outer_view = nesting.oid
            WHERE depth < (SELECT count(*) FROM ours) -- Postgres lets views name each other in a circle
        )
        SELECT oid FROM nesting GROUP BY oid ORDER BY max(depth), oid
    );

    deadline := clock_timestamp() + time_limit;
    LOOP
        BEGIN
            FOREACH wanted IN ARRAY views LOOP
                -- A query that joins views may have taken them in another order, and now wait for this transaction.
                PERFORM FROM pg_locks
                WHERE relation = wanted AND granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid));
                IF FOUND THEN
                    RAISE deadlock_detected;
                END IF;

                ms_left := 1000 * extract(epoch FROM deadline - clock_timestamp());
                PERFORM set_config('lock_timeout', greatest(ms_left, 1)::text, true);

                -- This changes nothing, and locks the view alone. LOCK TABLE would lock the tables beneath it too.
                EXECUTE format('ALTER VIEW %s OWNER TO %s', wanted,
                               (SELECT relowner::regrole FROM pg_class WHERE oid = wanted));
            END LOOP;
            EXIT;
        EXCEPTION WHEN deadlock_detected THEN
            IF clock_timestamp() > deadline THEN
                RAISE;
            END IF;

            -- The exception has given all views back. The next round begins with the one that the query held.
            views := wanted || array_remove(views, wanted);
        END;
    END LOOP;

    PERFORM set_config('lock_timeout', usual_timeout, true);
END $$;

-- A migrate that is suspended or cut off must not keep the readers out.
SET LOCAL idle_in_transaction_session_timeout = '10s';
