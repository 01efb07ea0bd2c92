CREATE OR REPLACE VIEW hub_members AS
SELECT name AS member FROM ledger.member;

COMMENT ON VIEW hub_members IS 'The databases that this one joins, if it is a hub. Its other views then show theirs.';
COMMENT ON COLUMN hub_members.member IS 'The name that gpuledger hub gave it.';

-- A query that runs another on every member of a hub; NULL if this is no hub. A foreign table cannot call a function
-- with arguments, so the public functions that read data use this. The columns are those of the function `caller`.
CREATE OR REPLACE FUNCTION rules.on_members(caller regproc, query text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(
        format('SELECT * FROM hub.dblink(%L, %L) answer %s',
            member, query, substring(pg_get_function_result(caller) FROM '\(.*')),
        ' UNION ALL ')
    FROM public.hub_members
    -- Reading a view names a member that is down, which dblink does not.
    WHERE (SELECT count(*) FROM public.pipeline_health) > 0
$$;
