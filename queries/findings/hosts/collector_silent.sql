-- Has a host's collector stopped reporting?
SELECT host_key, 'warning', 'observed',
    format('The last heartbeat was read at %s UTC%s. Nothing is known of its GPUs or jobs since.',
        to_char(read_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'),
        CASE WHEN NOT rules.is_silent(received_at) THEN ' and arrived only now: the host is catching up, or its clock is behind' END),
    'On the host: systemctl status gpuledger-collect; timedatectl'
FROM rules.run
WHERE is_latest AND NOT is_alive
