-- Each public function, once for each number of arguments that it can be called with and each column that it gives.
-- So a function may gain an argument that has a default, and a column at the end of its table.
WITH callable AS (
    SELECT * FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND has_function_privilege(oid, 'EXECUTE')
), argument AS (
    SELECT oid, position, concat_ws(' ', name, format_type(type, NULL)) AS declared, mode IN ('o', 't') AS is_result
    FROM callable
    CROSS JOIN unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames, proargmodes)
        WITH ORDINALITY AS listed (type, name, mode, position)
), result AS (
    SELECT oid, format('%s, column %s', declared, row_number() OVER (PARTITION BY oid ORDER BY position)) AS declared
    FROM argument
    WHERE is_result
)
SELECT format('%s(%s) gives %s', proname, given.declared, coalesce(result.declared, pg_get_function_result(oid)))
FROM callable
CROSS JOIN generate_series((pronargs - pronargdefaults)::integer, pronargs) AS arity
CROSS JOIN LATERAL (
    SELECT string_agg(declared, ', ' ORDER BY position) AS declared
    FROM argument
    WHERE argument.oid = callable.oid AND position <= arity
) given
LEFT JOIN result USING (oid)
