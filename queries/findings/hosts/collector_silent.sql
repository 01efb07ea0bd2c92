-- Has a host's collector stopped reporting, or failed to make up for facts that were lost?
SELECT host_key, 'warning', 'observed',
    CASE WHEN is_sending AND missing_seq > 0 THEN format(
        'Some of its facts were lost after %s, and it has not sent its whole state again. No GPU here is known to be '
        'unused since. Collectors of release 0.1 cannot be asked to, and a quarantined fact is lost in each new run.',
        rules.utc(read_at))
    ELSE format('The last heartbeat was read at %s%s. Nothing is known of its GPUs or jobs since.',
        rules.utc(read_at),
        CASE WHEN is_sending THEN ' and arrived only now: the host is catching up, or its clock is behind' END)
    END,
    format(CASE WHEN is_sending AND missing_seq > 0
            THEN 'ssh %s "systemctl restart gpuledger-collect"; gpuledger quarantine list'
            ELSE 'ssh %s "systemctl status ''gpuledger*''; timedatectl"' END,
        rules.shell_word(host)),
    '{}'::text[]
FROM rules.quiet_run JOIN ledger.host USING (host_key), LATERAL (SELECT NOT rules.is_silent(received_at)) _ (is_sending)
WHERE is_silent
