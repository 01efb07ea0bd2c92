-- Did a process outside any job use a GPU within the last week?
SELECT host_key, 'warning', 'observed',
    format('%s used %s outside any job, the last at %s.', who, rules.gpus(nodes), rules.utc(last_seen_at)),
    CASE WHEN scheduler = 'slurm' AND NOT only_containers
        THEN 'account required pam_slurm_adopt.so  # in /etc/pam.d/sshd, so that logins join their job or are refused'
        ELSE format('ssh %s ls /sys/class/kfd/kfd/proc  # the pids that have a GPU open now; %s',
            (SELECT rules.shell_word(host) FROM ledger.host WHERE host_key = unscheduled.host_key),
            rules.keep_out_advice(scheduler, only_containers AND scheduler IS NOT NULL))
    END,
    '{}'::text[]
FROM (
    SELECT host_key, rules.union_of(used) AS nodes, max(last_seen_at) AS last_seen_at,
        bool_and(scheduler = 'container') AS only_containers,
        array_to_string((array_agg(DISTINCT who))[:8], ', ')
            || CASE WHEN count(DISTINCT who) > 8 THEN ' and others' ELSE '' END AS who
    FROM rules.job JOIN cache.job_host USING (job_key), LATERAL (
        SELECT CASE scheduler
            WHEN 'container' THEN concat_ws(' in ', user_name,
                coalesce('pod ' || rules.quoted(account || '/' || job_name), 'container ' || job_id))
            ELSE coalesce(user_name, job_id) END
    ) named (who)
    WHERE scheduler IN ('user', 'container') AND used <> '{}' AND last_seen_at > now() - interval '7 days'
    GROUP BY host_key
) unscheduled
LEFT JOIN LATERAL (
    -- The host's latest jobs tell what runs it. Where Slurm runs in a pod, the host is Kubernetes's.
    SELECT j.scheduler
    FROM (
        SELECT job_key, ended_at FROM cache.job_host WHERE host_key = unscheduled.host_key
        ORDER BY ended_at DESC LIMIT 200
    ) latest
    JOIN cache.job j USING (job_key)
    WHERE rules.is_scheduled(j.scheduler)
    ORDER BY j.scheduler = 'kubernetes' DESC, latest.ended_at DESC, j.scheduler LIMIT 1
) runner ON true
