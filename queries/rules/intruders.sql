-- The words for work on a GPU that its scheduler did not put there.

-- Names a job of the scheduler container. One in a pod that runs Slurm has that pod's name.
CREATE OR REPLACE FUNCTION rules.in_container(job_id text, job_name text, account text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce('in pod ' || rules.quoted(account || '/' || job_name), 'in container ' || job_id)
$$;

-- Where a process ran, as people know it: in a pod of some name, in a job of some id, or outside any job.
CREATE OR REPLACE FUNCTION rules.whereabouts(scheduler text, job_id text, array_id text, job_name text, account text)
RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN scheduler = 'kubernetes' THEN 'in pod ' || coalesce(rules.quoted(account || '/' || job_name), job_id)
        WHEN scheduler = 'container' THEN rules.in_container(job_id, job_name, account) || ', outside any job'
        WHEN NOT rules.is_scheduled(scheduler) THEN 'outside any job'
        ELSE 'in job ' || CASE WHEN job_id ~ '^[\w.~-]{1,80}$' THEN job_id ELSE rules.quoted(job_id) END
            || coalesce(' (array task ' || substring(array_id FROM '^[0-9]+_[0-9]+$') || ')', '')
    END
$$;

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
