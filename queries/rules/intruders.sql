-- The words for work on a GPU that its scheduler did not put there.

-- How a host keeps processes that are in no job off its GPUs, given the scheduler that runs it. It may be NULL.
CREATE OR REPLACE FUNCTION rules.keep_out_advice(scheduler text, is_container boolean) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN scheduler = 'kubernetes' THEN 'run GPU work on this host only in pods that ask for amd.com/gpu'
        WHEN is_container THEN 'start containers only inside a job, with that job''s GPUs'
        WHEN scheduler = 'slurm' THEN 'put pam_slurm_adopt in /etc/pam.d/sshd, so that logins join their job'
        ELSE 'run GPU work on this host only through a scheduler'
    END || '; name a monitoring daemon in the setting monitors'
$$;

-- The line to paste about a process of the scheduler theirs, on a GPU of a job of the scheduler ours.
CREATE OR REPLACE FUNCTION rules.fix_for_intruder(ours text, theirs text, host text, pid integer) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN theirs = 'kubernetes'
        THEN format('kubectl get pods -A --field-selector spec.nodeName=%s  # ', rules.shell_word(host))
        ELSE format('ssh %s ps -fp %s  # end it, and ', rules.shell_word(host), pid)
    END || CASE
        WHEN NOT rules.is_scheduled(theirs) THEN rules.keep_out_advice(ours, theirs = 'container')
        WHEN theirs <> ours THEN 'leave each GPU of this host to one scheduler'
        WHEN ours = 'kubernetes' THEN 'take privileged and any /dev/dri mount off that pod'
        WHEN ours = 'slurm' THEN 'set ConstrainDevices=yes in cgroup.conf'
        ELSE 'have the scheduler confine each job to its GPUs'
    END
$$;
