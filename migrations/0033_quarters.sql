-- +goose Up
-- The checked bound spares Postgres from reading the first partition.
LOCK TABLE cache.hour, cache.card_hour;

DO $$
DECLARE
    first record;
    renamed text;
BEGIN
    FOR first IN
        SELECT relname AS name, conname AS bound_name,
            to_date(right(conname, 6), 'YYYYMM')::timestamp AT TIME ZONE 'UTC' AS bound
        FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid
        WHERE conrelid IN ('cache.hour'::regclass, 'cache.card_hour'::regclass) AND conname ~ '^before_\d{6}$'
    LOOP
        renamed := first.name || '_' || first.bound_name;
        EXECUTE format('ALTER TABLE cache.%I RENAME TO %I', first.name, renamed);
        EXECUTE format('CREATE TABLE cache.%I (LIKE cache.%I INCLUDING ALL) PARTITION BY RANGE (hour)',
            first.name, first.name || '_later');
        EXECUTE format('ALTER TABLE cache.%I ATTACH PARTITION cache.%I FOR VALUES FROM (MINVALUE) TO (%L)',
            first.name, renamed, first.bound);
        EXECUTE format('ALTER TABLE cache.%I DROP CONSTRAINT %I', renamed, first.bound_name);
        EXECUTE format('ALTER TABLE cache.%I ATTACH PARTITION cache.%I DEFAULT', first.name, first.name || '_later');
    END LOOP;
END $$;
