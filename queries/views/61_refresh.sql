-- Each column is worked out only if it is asked for, and only items reads the queues whole.
CREATE OR REPLACE VIEW refresh_backlog AS
SELECT (SELECT count(*) FROM cache.mark) + (SELECT count(*) FROM cache.stale_job)
        + (SELECT count(*) FROM cache.stale_host) + (SELECT count(*) FROM cache.history) AS items,
    least(oldest_at, (SELECT min(since) FROM cache.history)) AS oldest_at,
    oldest_at AS oldest_queued_at,
    (
        SELECT max(least(before_at, since)) FROM cache.history WHERE part <> 'derivations' AND before_at > '-infinity'
    ) AS old_rules_before
FROM rules.queues;

CALL rules.describe('refresh_backlog', 'One row: how far the views are behind what has landed.', $$
    items: Records, jobs and hosts that wait to be derived, and after an upgrade the parts of history that do.
    oldest_at: The views reflect all that landed before this, under today's rules; NULL if they are up to date.
    oldest_queued_at: The same, but for history that an upgrade has yet to reach. This is the lag of new data.
    old_rules_before: After an upgrade, the past before this time still has the earlier rules' answers. Else NULL.
$$);

CREATE OR REPLACE VIEW refresh_failures AS
SELECT script, items, last_at, error, last_item FROM cache.refresh_failure;

CALL rules.describe('refresh_failures',
    'Rules that failed on some data. That data is stored, but the views leave it out until the rules change.', $$
    script: The file of queries/ that failed.
    items: The records, jobs or hosts that were skipped.
    last_at: When the latest was.
    error: What Postgres said of it.
    last_item: Its keys.
$$);
