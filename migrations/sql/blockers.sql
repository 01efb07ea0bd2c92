-- The sessions that keep any of the backends $1 from a lock, each with its present transaction.
SELECT a.pid,
       coalesce(a.usename, '') AS role,
       CASE WHEN a.usename IS NULL THEN 'a worker of Postgres, such as autovacuum'
            ELSE coalesce(a.application_name, '') END AS application,
       coalesce((SELECT min(virtualtransaction) FROM pg_locks l WHERE l.pid = a.pid), '') AS transaction
FROM pg_stat_activity a
WHERE a.pid IN (SELECT unnest(pg_blocking_pids(waiting)) FROM unnest($1::integer[]) waiting)
ORDER BY a.pid
