-- Postgres takes a table that was never analysed to fill ten pages. Once it was, it goes by the table's real size.
-- So the working tables are analysed once, while they are empty. Doing so in each turn would churn the catalog.
DO $$
BEGIN
    EXECUTE (
        SELECT 'ANALYZE ' || string_agg(oid::regclass::text, ', ')
        FROM pg_class WHERE relnamespace = pg_my_temp_schema() AND relkind = 'r');
END $$
