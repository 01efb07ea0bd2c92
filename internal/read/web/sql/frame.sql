SELECT now(), EXISTS (SELECT FROM hosts WHERE cluster = @simulated) AS simulated,
    CASE current_schema() WHEN 'own' THEN rules.viewer() ELSE '' END AS viewer,
    (SELECT oldest_queued_at FROM refresh_backlog WHERE oldest_queued_at < now() - interval '2 minutes') AS behind,
    coalesce(string_agg(format('The %s fails: %s.', part, detail), ' ' ORDER BY part), '') AS outage,
    min(heard_until) AS heard_until
FROM pipeline_health
WHERE NOT is_working
