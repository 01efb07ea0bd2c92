-- The columns of a table that an INSERT must fill.
SELECT array_agg(attname::text ORDER BY attnum)
FROM pg_attribute
WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped AND NOT atthasdef AND attidentity = ''
