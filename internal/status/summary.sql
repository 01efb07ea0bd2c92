SELECT
    coalesce((SELECT string_agg(count || ' ' || state, ', ' ORDER BY state) FROM (SELECT state, count(*) FROM hosts GROUP BY state) states),
        'none yet: start `gpuledger collect` on a GPU node'),
    (SELECT coalesce(items || ' items behind, the oldest for ' || date_trunc('second', now() - oldest_at), 'up to date') FROM refresh_backlog),
    (SELECT format('%s fact and %s detail messages', coalesce(sum(dropped_facts), 0), coalesce(sum(dropped_detail), 0)) FROM hosts),
    (SELECT CASE count(*) WHEN 0 THEN 'empty' ELSE count(*) || ' messages: see `gpuledger quarantine list`' END FROM quarantine)
