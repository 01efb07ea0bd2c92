-- Was a busy card held back by heat or power for much of the job, or clearly slower than its peers?
SELECT job_key, CASE WHEN bool_or(is_grave) THEN 'warning' ELSE 'advice' END, 'observed',
    (array_agg(format('On %s, the card at %s %s.', host, pci_address, words)
        ORDER BY is_grave DESC, severity DESC, host, pci_address))[1]
    || CASE WHEN bool_or(is_grave)
        THEN coalesce(' ' || rules.tally(count(*) FILTER (WHERE is_grave) - 1, 'more card') || ' had trouble too.', '')
        ELSE ' So were the other busy cards there, as is usual under a heavy load.'
    END,
    CASE WHEN bool_or(is_grave)
        THEN rules.fix_to_avoid(scheduler, (array_agg(host ORDER BY is_grave DESC, severity DESC, host))[1],
            'then have its cooling and its power limit checked')
        ELSE format('ssh %s amd-smi static --limit  # only a higher limit would make it faster',
            rules.shell_word(min(host)))
    END
FROM throttled_card JOIN ledger.host USING (host_key) JOIN job USING (job_key)
GROUP BY job_key, scheduler
