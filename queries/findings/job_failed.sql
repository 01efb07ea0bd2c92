-- Does the scheduler say that the job failed, ran out of memory or lost a node? A cancelled job or a time limit is
-- not this. Its word needs no collector, which a failed node takes down with it. Slurm writes signal 125 for a job
-- that ran out of memory, and there is no such signal.
SELECT job_key, 'error', 'observed',
    format('The scheduler says that it %s (%s%s%s).', what, scheduler_state,
        ', exit status ' || nullif(code[1], '0'), ', signal ' || nullif(nullif(code[2], '0'), '125')),
    CASE
        WHEN scheduler <> 'slurm' OR scheduler_state = 'FAILED' THEN rules.remarked(
            rules.log_command(scheduler, job_id, job_name, account), 'find the step that failed, and read its output')
        WHEN scheduler_state = 'OUT_OF_MEMORY' THEN format(
            'sacct -j %s --format=JobID,ReqMem,MaxRSS  # then ask for more with --mem', rules.job_word(job_id))
        ELSE format('sacct --duplicates -j %s --format=JobID,State,NodeList%%40; sinfo --list-reasons'
            || '  # have the node mended, and submit the job again', rules.job_word(job_id))
    END
FROM job
JOIN (VALUES
    ('FAILED', 'failed'),
    ('OUT_OF_MEMORY', 'ran out of the host''s memory'),
    ('NODE_FAIL', 'lost a node'),
    ('BOOT_FAIL', 'was given a node that did not boot')
) failure (scheduler_state, what) USING (scheduler_state),
    regexp_match(exit_code, '^([0-9]+):([0-9]+)$') code
