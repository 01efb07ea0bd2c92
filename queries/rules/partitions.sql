-- Whether a transaction that holds the table now is still open a second later. It asks for no lock,
-- so nobody queues behind it.
CREATE OR REPLACE FUNCTION rules.is_held_long(held regclass) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    holders constant text[] := ARRAY(
        SELECT l.virtualtransaction
        FROM pg_locks l
        JOIN pg_database d ON d.oid = l.database AND d.datname = current_database()
        WHERE l.relation = held AND l.granted AND l.pid <> pg_backend_pid());
BEGIN
    FOR look IN 1..20 LOOP
        IF NOT EXISTS (SELECT FROM pg_locks WHERE virtualtransaction = ANY (holders)) THEN
            RETURN false;
        END IF;
        PERFORM pg_sleep(0.05);
    END LOOP;
    RETURN true;
END $$;

-- Makes a table's daily partitions a week ahead, and drops those older than the given
-- number of days. It runs as the owner, so that an ingester needs no right to do either.
CREATE OR REPLACE FUNCTION ledger.keep_days(parent regclass, days integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    today constant date := (now() AT TIME ZONE 'UTC')::date;
    day date;
    child text;
    unanalysed name;
    expired text;
BEGIN
    -- Keeps other ingesters out of this function, but neither writers nor readers out of the table.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', parent);

    FOR day IN SELECT today + ahead FROM generate_series(-1, 7) ahead LOOP
        child := parent::text || to_char(day, '_YYYYMMDD');
        CONTINUE WHEN to_regclass(child) IS NOT NULL;
        EXECUTE format('CREATE TABLE %s (LIKE %s INCLUDING COMPRESSION INCLUDING STORAGE INCLUDING CONSTRAINTS)',
                       child, parent);
        -- LIKE does not copy which columns ANALYZE leaves out.
        FOR unanalysed IN
            SELECT attname FROM pg_attribute
            WHERE attrelid = parent AND attnum > 0 AND NOT attisdropped AND attstattarget = 0
        LOOP
            EXECUTE format('ALTER TABLE %s ALTER %I SET STATISTICS 0', child, unanalysed);
        END LOOP;
        EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES IN (%L)', parent, child, day);
    END LOOP;

    SELECT string_agg(inhrelid::regclass::text, ', ') INTO expired
    FROM pg_inherits
    WHERE inhparent = parent AND today - substring(inhrelid::regclass::text FROM '_(\d{8})$')::date > days;

    -- Readers and writers queue behind a DROP that waits. So it is not tried during a backup or a long query,
    -- and otherwise waits briefly. Either way the new partitions stay, and a later round drops the old.
    IF expired IS NULL OR rules.is_held_long(parent) THEN
        RETURN;
    END IF;
    BEGIN
        SET LOCAL lock_timeout = '400ms';
        EXECUTE 'DROP TABLE ' || expired;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
        RETURN;
    END;
EXCEPTION WHEN lock_not_available THEN
    RETURN; -- Another ingester is at it, or a vacuum. A week of partitions is in hand.
END $$;

-- Makes the quarterly partitions of cache.hour or cache.card_hour, up to a month ahead. Each is named by its first
-- month. Until one is made, its rows lie in the default partition. It runs as the owner, as keep_days does.
CREATE OR REPLACE FUNCTION ledger.add_quarters(parent regclass) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET lock_timeout = '400ms'
AS $$
DECLARE
    later constant regclass := parent::text || '_later';
    since timestamptz;
    until timestamptz;
    child text;
BEGIN
    LOOP
        SELECT max(to_date(named[2], 'YYYYMM') + CASE WHEN named[1] IS NULL THEN interval '3 months' ELSE '0' END)
        INTO since
        FROM pg_inherits, regexp_match(inhrelid::regclass::text, '_(before_)?(\d{6})$') named
        WHERE inhparent = parent;
        until := since + interval '3 months';
        child := parent::text || to_char(since, '_YYYYMM');

        -- Readers would queue behind the lock, so it is not tried during a backup or a long query.
        EXIT WHEN since > now() + interval '1 month' OR rules.is_held_long(later) OR NOT rules.wait_for_turn(false);
        EXECUTE format('LOCK TABLE %s', later);
        CONTINUE WHEN to_regclass(child) IS NOT NULL; -- another ingester had the turn first

        EXECUTE format('CREATE TABLE %s (LIKE %s) WITH (fillfactor = 90)', child, parent);
        EXECUTE format('WITH moved AS (DELETE FROM %s WHERE hour < %L RETURNING *) INSERT INTO %s TABLE moved',
            later, until, child);
        EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%L) TO (%L)', parent, child, since, until);
    END LOOP;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN; -- A later round does it.
END $$;
