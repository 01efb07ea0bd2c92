-- Makes a table's daily partitions a week ahead, and drops those older than the given
-- number of days. It runs as the owner, so that an ingester needs no right to do either.
CREATE OR REPLACE FUNCTION ledger.keep_days(parent regclass, days integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    today constant date := (now() AT TIME ZONE 'UTC')::date;
    day date;
    child text;
BEGIN
    -- Keeps other ingesters out of this function, but neither writers nor readers out of the table.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', parent);
    FOR day IN SELECT today + ahead FROM generate_series(-1, 7) ahead LOOP
        child := parent::text || to_char(day, '_YYYYMMDD');
        CONTINUE WHEN to_regclass(child) IS NOT NULL;
        EXECUTE format('CREATE TABLE %s (LIKE %s INCLUDING COMPRESSION INCLUDING STORAGE INCLUDING CONSTRAINTS)', child, parent);
        EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES IN (%L)', parent, child, day);
    END LOOP;
    BEGIN
        FOR child IN
            SELECT inhrelid::regclass::text FROM pg_inherits
            WHERE inhparent = parent AND today - substring(inhrelid::regclass::text FROM '_(\d{8})$')::date > days
        LOOP
            EXECUTE format('DROP TABLE %s', child);
        END LOOP;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
        NULL; -- A long query holds the table. The new partitions stay, and the next round drops the old.
    END;
EXCEPTION WHEN lock_not_available THEN
    NULL; -- Another ingester is at it, or a vacuum. A week of partitions is in hand.
END $$;
