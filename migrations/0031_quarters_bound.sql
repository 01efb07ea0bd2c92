-- +goose Up
-- The hourly tables become partitioned by quarter, in three files. No row moves but those of the future: each table
-- becomes its own first partition. Readers wait for this file and the third, so neither reads a table.
LOCK TABLE cache.hour, cache.card_hour;

DO $$
DECLARE
    bound constant timestamptz :=
        (date_trunc('quarter', now() AT TIME ZONE 'UTC') + interval '3 months') AT TIME ZONE 'UTC';
    name text;
BEGIN
    FOREACH name IN ARRAY '{hour,card_hour}'::text[] LOOP
        -- It takes the hours for which there is no partition, as of a clock that was ahead.
        EXECUTE format('CREATE TABLE cache.%I (LIKE cache.%I INCLUDING ALL)', name || '_later', name);
        EXECUTE format('ALTER TABLE cache.%I ADD CONSTRAINT %I CHECK (hour < %L) NOT VALID',
            name, to_char(bound AT TIME ZONE 'UTC', '"before_"YYYYMM'), bound);
    END LOOP;
END $$;
