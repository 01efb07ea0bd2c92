SELECT now(), EXISTS (SELECT FROM hosts WHERE cluster = @simulated) AS simulated,
    (SELECT oldest_at FROM refresh_backlog WHERE oldest_at < now() - interval '2 minutes') AS behind
