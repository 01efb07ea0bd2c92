-- Did a process outside any job use a GPU within the last week?
SELECT host_key, 'warning', 'observed',
    format('%s used %s outside any job, the last at %s.', string_agg(DISTINCT coalesce(user_name, job_id), ', '),
        rules.gpus(rules.union_of(used)), rules.utc(max(last_seen_at))),
    'account required pam_slurm_adopt.so  # in /etc/pam.d/sshd, so that logins join their job or are refused'
FROM rules.job JOIN cache.job_host USING (job_key)
WHERE scheduler IN ('user', 'container') AND used <> '{}' AND last_seen_at > now() - interval '7 days'
GROUP BY host_key
