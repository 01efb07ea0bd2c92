WITH host AS MATERIALIZED (
    SELECT state, dropped_facts, dropped_detail, failing_sources <> '{}' AS is_failing FROM hosts
), fleet AS (
    SELECT count(*) AS hosts, count(*) FILTER (WHERE is_failing) AS failing, sum(dropped_facts) AS facts, sum(dropped_detail) AS detail
    FROM host
)
SELECT hosts,
    coalesce((SELECT string_agg(count || ' ' || state, ', ' ORDER BY state) FROM (SELECT state, count(*) FROM host GROUP BY state) states)
        || CASE WHEN failing > 0 THEN format('; %s cannot read a source: see the view source_failures', failing) ELSE '' END
        || CASE WHEN hosts > $1 THEN format('; the %s that most need a look are below, and all are in the view hosts', $1) ELSE '' END,
        'none yet: start `gpuledger collect` on a GPU node'),
    (SELECT coalesce(items || ' items behind, the oldest for ' || date_trunc('second', now() - oldest_at), 'up to date') FROM refresh_backlog)
        || coalesce((SELECT '; rules failed on ' || sum(items) || ' items: see the view refresh_failures' FROM refresh_failures), ''),
    CASE WHEN facts + detail > 0 THEN format('%s fact and %s detail messages: see the view collector_runs', facts, detail) ELSE 'nothing' END,
    (SELECT CASE count(*) WHEN 0 THEN 'empty' ELSE count(*) || ' waiting: see `gpuledger quarantine list`' END FROM quarantine)
FROM fleet
