SELECT now(), EXISTS (SELECT FROM hosts WHERE cluster = @simulated) AS simulated,
    (SELECT oldest_queued_at FROM refresh_backlog WHERE oldest_queued_at < now() - interval '2 minutes') AS behind
