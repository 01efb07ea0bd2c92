-- Every public view, column and function, with its comment.
SELECT relname::text AS name, '' AS signature, coalesce(obj_description(c.oid, 'pg_class'), '') AS purpose,
    (SELECT jsonb_agg(jsonb_build_object('name', attname, 'type', format_type(atttypid, NULL), 'meaning', col_description(c.oid, attnum)) ORDER BY attnum)
     FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0) AS columns
FROM pg_class c WHERE relnamespace = 'public'::regnamespace AND relkind = 'v'
UNION ALL
SELECT proname, format('%s(%s) → %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid)), coalesce(obj_description(oid, 'pg_proc'), ''), NULL
FROM pg_proc WHERE pronamespace = 'public'::regnamespace
