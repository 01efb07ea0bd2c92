-- The number of hosts, and the lines Hosts, Views, Dropped and Quarantine. $1 is how many hosts are listed.
WITH host AS (
    SELECT state, dropped_facts, dropped_detail, failing_sources <> '{}' AS is_failing FROM hosts
), fleet AS (
    SELECT count(*) AS hosts, count(*) FILTER (WHERE is_failing) AS failing,
        sum(dropped_facts) AS facts, sum(dropped_detail) AS detail
    FROM host
), states AS (
    SELECT string_agg(count || ' ' || state, ', ' ORDER BY state) AS counts
    FROM (SELECT state, count(*) FROM host GROUP BY state) each_state
)
SELECT hosts,
    concat_ws('; ',
        coalesce(counts, 'none yet: start `gpuledger collect` on a GPU node'),
        CASE WHEN failing > 0 THEN failing || ' cannot read a source: see the view source_failures' END,
        (
            SELECT string_agg(format('%s with %s', count, code), ', ' ORDER BY code) || ': see the view host_findings'
            FROM (
                SELECT code, count(*) FROM host_findings
                WHERE code IN ('CLOCK_WRONG', 'COLLECTOR_SILENT', 'DUPLICATE_HOST')
                GROUP BY code
            ) found),
        CASE WHEN hosts > $1
            THEN format('the %s that most need a look are below, and all are in the view hosts', $1) END),
    concat_ws('; ',
        coalesce(items || ' items behind, the oldest for ' || date_trunc('second', now() - oldest_at), 'up to date'),
        CASE WHEN pg_is_in_recovery() THEN 'on a standby, as of '
            || coalesce(date_trunc('second', now() - pg_last_xact_replay_timestamp()) || ' ago', 'an unknown time') END,
        'new rules have yet to reach the time before '
            || to_char(old_rules_before AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI "UTC"'),
        (SELECT 'rules failed on ' || sum(items) || ' items: see the view refresh_failures' FROM refresh_failures)),
    CASE WHEN facts + detail > 0
        THEN format('%s fact and %s detail messages: see the view collector_runs', facts, detail)
        ELSE 'nothing' END,
    (
        SELECT CASE count(*) WHEN 0 THEN 'empty' ELSE count(*) || ' waiting: see `gpuledger quarantine list`' END
        FROM quarantine)
FROM fleet, states, refresh_backlog
