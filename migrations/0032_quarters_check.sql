-- +goose Up
-- This is a file of its own, so that no reader waits for it.
DO $$
DECLARE
    first record;
BEGIN
    FOR first IN
        SELECT relname AS name, conname AS bound_name,
            to_date(right(conname, 6), 'YYYYMM')::timestamp AT TIME ZONE 'UTC' AS bound
        FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid
        WHERE conrelid IN ('cache.hour'::regclass, 'cache.card_hour'::regclass) AND conname ~ '^before_\d{6}$'
    LOOP
        EXECUTE format(
            'WITH moved AS (DELETE FROM cache.%I WHERE hour >= %L RETURNING *) INSERT INTO cache.%I TABLE moved',
            first.name, first.bound, first.name || '_later');
        EXECUTE format('ALTER TABLE cache.%I VALIDATE CONSTRAINT %I', first.name, first.bound_name);
    END LOOP;
END $$;
