-- Was another's memory on the job's GPUs when it started?
WITH alike AS (
    SELECT job_key, host_key, is_stranded, blame,
        format('%s held %s of VRAM%s when the job started. %s', rules.gpus(rules.union_of(nodes)),
            rules.gib(sum(vram_bytes)), CASE WHEN is_stranded THEN ' that no process owned' END, blame) AS evidence
    FROM dirt
    GROUP BY job_key, host_key, is_stranded, blame
), per_host AS (
    SELECT job_key, host, grant_basis, bool_or(is_stranded) AS is_stranded,
        format('On %s, %s', host, string_agg(evidence, ' ' ORDER BY evidence)) AS evidence
    FROM alike JOIN job_host USING (job_key, host_key)
    GROUP BY job_key, host, grant_basis
)
SELECT job_key, 'warning', rules.weakest(grant_basis), rules.first_host(array_agg(evidence ORDER BY host)),
    CASE
        WHEN (array_agg(is_stranded ORDER BY host))[1] THEN rules.fix_for_stranded(scheduler, min(host))
        WHEN scheduler = 'kubernetes' THEN format(
            'kubectl get pods --all-namespaces --field-selector spec.nodeName=%s  # then end what is left on the GPU',
            rules.shell_word(min(host)))
        ELSE format('ssh %s amd-smi process  # end what is left%s', rules.shell_word(min(host)),
            CASE scheduler WHEN 'slurm' THEN ', and have the epilog do so' END)
    END
FROM per_host JOIN job USING (job_key)
GROUP BY job_key, scheduler
