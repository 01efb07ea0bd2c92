-- Does the scheduler say that the job failed, ran out of memory or lost a node? A cancelled job or a time limit is
-- not this. Its word needs no collector, which a failed node takes down with it. Slurm writes signal 125 for a job
-- that ran out of memory, and there is no such signal.
WITH failed AS (
    SELECT job_key, scheduler, job_id, job_name, account, scheduler_state, what,
        regexp_match(exit_code, '^([0-9]+):([0-9]+)$') AS code
    FROM job
    JOIN (VALUES
        ('FAILED', 'failed'),
        ('OUT_OF_MEMORY', 'ran out of the host''s memory'),
        ('NODE_FAIL', 'lost a node'),
        ('BOOT_FAIL', 'was given a node that did not boot'),
        ('EVICTED', 'was evicted by its node'),
        -- A pod that is restarted goes on after a container has failed.
        ('RUNNING', 'has a container that failed'),
        ('CONFIGURING', 'has a container that failed')
    ) failure (scheduler_state, what) USING (scheduler_state)
    WHERE scheduler_state NOT IN ('RUNNING', 'CONFIGURING') OR scheduler = 'kubernetes' AND exit_code <> '0:0'
)
SELECT job_key, 'error', 'observed',
    format('The scheduler says that it %s (%s).%s', what,
        concat_ws(', ', scheduler_state, 'exit status ' || nullif(code[1], '0'),
            'signal ' || nullif(nullif(code[2], '0'), '125'), rules.tally(restarts, 'restart')),
        ' Its reason is ' || rules.quoted(nullif(reason, 'NonZeroExitCode')) || '.'),
    CASE
        WHEN scheduler = 'kubernetes' THEN CASE
            WHEN reason = 'OOMKilled' THEN describe_pod || '  # then raise its resources.limits.memory'
            WHEN scheduler_state IN ('EVICTED', 'NODE_FAIL') THEN describe_pod || '  # its events say what the node did'
            ELSE log || CASE WHEN restarts > 0 AND scheduler_state <> 'FAILED' THEN ' --previous' ELSE '' END
                || '  # read why it stopped'
        END
        WHEN scheduler <> 'slurm' OR scheduler_state = 'FAILED'
            THEN rules.remarked(log, 'find the step that failed, and read its output')
        WHEN scheduler_state = 'OUT_OF_MEMORY' THEN format(
            'sacct -j %s --format=JobID,ReqMem,MaxRSS  # then ask for more with --mem', rules.job_word(job_id))
        ELSE format('sacct --duplicates -j %s --format=JobID,State,NodeList%%40; sinfo --list-reasons'
            || '  # have the node mended, and submit the job again', rules.job_word(job_id))
    END
FROM failed, LATERAL (
    SELECT restarts, reason FROM cache.booking WHERE job_key = failed.job_key
    OFFSET 0 -- so that it is looked up by its key
) booking,
    rules.log_command(scheduler, job_id, job_name, account) log,
    format('kubectl describe pod -n %s %s', rules.job_word(account), rules.job_word(job_name)) describe_pod
