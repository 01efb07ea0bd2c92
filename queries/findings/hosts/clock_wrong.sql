-- Is a host's clock far from the broker's? A heartbeat that seems late shows that only if it did not wait.
SELECT host_key, 'warning', 'observed',
    format('Its clock is %s %s the broker''s. %s',
        justify_interval(date_trunc('second', greatest(lag, -lag) + interval '0.5 seconds')),
        CASE WHEN is_ahead THEN 'ahead of' ELSE 'behind' END,
        CASE WHEN is_ahead THEN 'Its records get the time at which the broker received them.'
            ELSE 'Its jobs and hours are recorded that much too early.' END),
    format('ssh %s "timedatectl"  # if all hosts have this, the broker''s clock is the wrong one',
        rules.shell_word(host)),
    '{}'::text[]
FROM rules.run JOIN ledger.host USING (host_key), LATERAL (SELECT lag < -rules.clock_slack()) _ (is_ahead)
WHERE is_heard AND (is_ahead OR is_prompt AND lag > rules.clock_slack())
