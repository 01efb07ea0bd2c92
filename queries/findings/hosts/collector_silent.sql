-- Has a host's collector stopped reporting?
SELECT host_key, 'warning', 'observed',
    format('The last heartbeat was read at %s%s. Nothing is known of its GPUs or jobs since.',
        rules.utc(read_at),
        CASE WHEN NOT rules.is_silent(received_at)
            THEN ' and arrived only now: the host is catching up, or its clock is behind' END),
    format('ssh %s "systemctl status ''gpuledger*''; timedatectl"', rules.shell_word(host))
FROM rules.run JOIN ledger.host USING (host_key)
WHERE is_latest AND NOT is_alive
