-- Does a collector report, and yet cannot list its host's processes?
SELECT DISTINCT ON (host_key) host_key, 'warning', 'observed',
    format('Since %s the collector cannot list the processes: %s. No GPU here is known to be unused.',
        rules.utc(f.started_at), f.error),
    CASE f.code
        WHEN 'too_many' THEN format('ssh %s "ls /sys/class/kfd/kfd/proc | wc -l"'
            '  # then end what opens the driver so often', rules.shell_word(host))
        ELSE format('ssh %s "ls /sys/class/kfd/kfd/proc"'
            '  # the collector must be able to read this, and to see the host''s pids', rules.shell_word(host))
    END,
    '{}'::text[]
FROM source_failures f JOIN rules.run r USING (host_key)
WHERE f.is_blind AND f.is_open AND r.is_alive
ORDER BY host_key, f.started_at DESC
