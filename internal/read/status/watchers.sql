-- A line for each watcher.
SELECT format('%s in %s: %s', scheduler, cluster, concat_ws('; ',
    state,
    CASE WHEN last_answer_at IS NULL THEN 'no answer yet'
        ELSE format('last answer %s ago', date_trunc('second', greatest(now() - last_answer_at, '0')))
    END,
    error))
FROM watchers
ORDER BY state = 'reporting', cluster, scheduler
