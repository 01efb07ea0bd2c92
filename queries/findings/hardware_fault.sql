-- While the job ran, did a card that it held have uncorrectable or deferred errors, get reset, or vanish?
WITH per_card AS (
    SELECT job_key, host_key, pci_address, min(seen_at) AS first_at,
        concat_ws(' and ',
            'had ' || nullif(concat_ws(' and ',
                nullif(sum(uncorrectable), 0) || ' uncorrectable', nullif(sum(deferred), 0) || ' deferred'), '')
                || CASE WHEN coalesce(sum(uncorrectable), 0) + coalesce(sum(deferred), 0) = 1
                    THEN ' error' ELSE ' errors' END,
            CASE WHEN bool_or(was_reset) THEN 'was reset' END,
            CASE WHEN bool_or(has_vanished) THEN 'vanished' END) AS what
    FROM fault
    GROUP BY job_key, host_key, pci_address
), told AS (
    SELECT job_key, host, pci_address, first_at,
        format('On %s, the card at %s (%s%s) %s, first read at %s%s.', host, pci_address, rules.gpus(nodes),
            ', ' || lower(who), what, rules.utc(first_at),
            CASE WHEN first_at > ended_at
                THEN format(', %s s after the job was last seen on it', ceil(extract(epoch FROM first_at - ended_at)))
            END) AS evidence
    FROM per_card f JOIN held_card c USING (job_key, host_key, pci_address) JOIN job_host USING (job_key, host_key),
    LATERAL (
        SELECT CASE WHEN count(rank) > 0 THEN rules.who(array_agg(rank), 0) END AS who
        FROM process p
        WHERE (p.job_key, p.host_key) = (f.job_key, f.host_key) AND p.used && c.nodes AND p.started_at <= first_at
    ) ranks
)
SELECT job_key, 'error', 'observed',
    (array_agg(evidence ORDER BY first_at, host, pci_address))[1]
        || coalesce(' ' || rules.tally(count(*) - 1, 'more card') || ' had faults too.', ''),
    rules.fix_for_faulty_card(scheduler, (array_agg(host ORDER BY first_at, host))[1])
FROM told JOIN job USING (job_key)
GROUP BY job_key, scheduler
