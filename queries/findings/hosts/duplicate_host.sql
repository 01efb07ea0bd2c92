-- Do two machines report under one name?
SELECT DISTINCT ON (host_key) host_key, 'error', 'observed',
    format('Two machines have reported under this name since %s, with the boot ids %s and %s. '
        'The GPUs and the running jobs of only one are shown.', rules.utc(lower(during)), boot_id, other_boot_id),
    'cat /proc/sys/kernel/random/boot_id  # on each; then give one another host name or --host, and a key of its own',
    '{}'::text[]
FROM rules.twin_run
WHERE received_at > now() - interval '10 minutes'
ORDER BY host_key, received_at DESC
