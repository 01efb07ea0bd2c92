-- The table into which a stage's first script has put its work.
SELECT oid::regclass::text FROM pg_class WHERE relnamespace = pg_my_temp_schema() AND relkind = 'r' ORDER BY oid LIMIT 1
