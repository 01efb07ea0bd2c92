-- What to type under each kind of scheduler. Where gpuledger knows no command for one, the fix is a sentence.
-- A name goes into a command only through rules.shell_word or rules.job_word.

-- A command with a remark after it. Without a command, the remark stands alone as a sentence.
CREATE OR REPLACE FUNCTION rules.remarked(command text, remark text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN command IS NULL THEN upper(left(remark, 1)) || substr(remark, 2) || '.'
        ELSE concat_ws('  # ', command, remark) END
$$;

-- A job's id, a pod's name or a namespace, safe to paste into a shell. Flux takes f for the ƒ of its ids.
CREATE OR REPLACE FUNCTION rules.job_word(name text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN word = rules.shell_word(word) THEN word ELSE 'NAME' END
    FROM regexp_replace(name, '^ƒ', 'f') word
$$;

-- Runs a job again, away from a host. The remark, if any, says what else to do.
CREATE OR REPLACE FUNCTION rules.fix_to_avoid(scheduler text, host text, remark text DEFAULT NULL) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN command IS NULL
        THEN rules.remarked(NULL, concat_ws('; ', 'run it on a host other than ' || word, remark))
        ELSE rules.remarked(command, remark) END
    FROM rules.shell_word(host) word, LATERAL (
        SELECT CASE scheduler
            WHEN 'slurm' THEN 'sbatch --exclude=' || word || ' ...'
            WHEN 'flux' THEN 'flux batch --requires=-host:' || word || ' ...'
            WHEN 'kubernetes' THEN 'affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: '
                || '{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: NotIn, values: ["'
                || word || '"]}]}]}}}'
        END AS command
    ) known
$$;

-- Keeps new jobs off a host; NULL if no command is known. The reason is one word of ours, such as a finding's code.
CREATE OR REPLACE FUNCTION rules.drain_command(scheduler text, host text, reason text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE scheduler
        WHEN 'slurm' THEN 'scontrol update NodeName=' || word || ' State=DRAIN Reason=' || reason
        WHEN 'flux' THEN 'flux resource drain ' || word || ' ' || reason
        WHEN 'kubernetes' THEN 'kubectl cordon ' || word
    END
    FROM rules.shell_word(host) word
$$;

-- A reset takes the card's whole hive with it, so it is never the line to paste.
CREATE OR REPLACE FUNCTION rules.fix_for_stranded(scheduler text, host text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(
        rules.drain_command(scheduler, host, 'STRANDED_VRAM') || '  # once it is empty, reset the card or reboot',
        'ssh ' || rules.shell_word(host) || ' "sudo fuser -v /dev/kfd /dev/dri/render*"'
            || '  # end what is left, or reset the card once the host is empty')
$$;

CREATE OR REPLACE FUNCTION rules.fix_for_faulty_card(scheduler text, host text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(
        rules.drain_command(scheduler, host, 'HARDWARE_FAULT') || '  # then run the job again',
        'ssh ' || rules.shell_word(host) || ' "sudo dmesg | grep amdgpu"'
            || '  # have the card seen to, and run the job again on another')
$$;

-- Keeps each job to the GPUs that it was granted. The remark, if any, says what else to do.
CREATE OR REPLACE FUNCTION rules.fix_to_confine(scheduler text, remark text DEFAULT NULL) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT rules.remarked(line, concat_ws('; ', advice, remark))
    FROM (VALUES
        ('slurm', 'ConstrainDevices=yes', 'in cgroup.conf, with File= for each GPU in gres.conf'),
        ('kubernetes', 'securityContext: {privileged: false}', 'and drop any /dev/dri mount'),
        (NULL, NULL, 'put each job in a device cgroup that allows only the render nodes of its own GPUs')
    ) known (name, line, advice)
    WHERE name = scheduler OR name IS NULL
    ORDER BY name LIMIT 1
$$;

-- Asks for that many GPUs: in all under Slurm, and on each host elsewhere.
CREATE OR REPLACE FUNCTION rules.fix_to_ask_for(scheduler text, in_all bigint, on_each_host bigint, remark text)
RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN scheduler = 'kubernetes' THEN 'resources: {limits: {amd.com/gpu: ' || on_each_host || '}}  # ' || remark
        WHEN scheduler = 'slurm' AND in_all = 0 THEN 'sbatch ...  # with no --gpus or --gres: ' || remark
        WHEN scheduler = 'slurm'
            THEN 'sbatch --gpus=' || in_all || ' ...  # ' || remark || ', in place of its other GPU options'
        WHEN in_all = 0 THEN 'Ask for no GPU: ' || remark || '.'
        WHEN scheduler = 'flux' THEN 'flux run --gpus-per-node=' || on_each_host || ' ...  # ' || remark
        ELSE 'Ask for GPUs, ' || on_each_host || ' on each host: ' || remark || '.'
    END
$$;

-- The command that shows how a job ended, or where its output is; NULL if none is known. See rules.remarked.
CREATE OR REPLACE FUNCTION rules.log_command(scheduler text, job_id text, job_name text, account text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE scheduler
        WHEN 'slurm' THEN 'sacct -j ' || rules.job_word(job_id) || ' --format=JobID,State,ExitCode,WorkDir%80'
        WHEN 'flux' THEN 'flux job attach ' || rules.job_word(job_id)
        WHEN 'kubernetes'
            THEN 'kubectl logs --all-containers -n ' || rules.job_word(account) || ' ' || rules.job_word(job_name)
        WHEN 'container' THEN 'docker logs ' || rules.job_word(job_id)
    END
$$;
