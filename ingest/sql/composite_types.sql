-- The ledger's composite types and their arrays.
SELECT array_agg('ledger.' || prefix || relname)
FROM pg_class, unnest('{"",_}'::text[]) prefix
WHERE relnamespace = 'ledger'::regnamespace AND relkind = 'c'
