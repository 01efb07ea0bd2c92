-- Does gres.conf, Slurm or Kubernetes offer other GPUs than the host has?
WITH host AS (
    SELECT host_key, cluster, host, topology_key
    FROM cache.host latest JOIN ledger.host USING (host_key)
    WHERE latest.run_id IS NOT NULL
), mismatch AS (
    SELECT host_key, host, 'slurm' AS scheduler, 1 AS place, cardinality(gres_minors) > has AS lacks_some,
        CASE WHEN gres_minors = '{}'
            THEN format('gres.conf has no list that fits its %s; source_failures says why.', rules.tally(has, 'GPU'))
            ELSE concat_ws(' ', format('gres.conf lists %s of its %s.', listed, rules.tally(has, 'GPU')),
                'It leaves out ' || rules.gpus(left_out) || '.',
                'It also lists ' || rules.tally(cardinality(gres_minors) - listed, 'file') || ' that it lacks.')
        END AS evidence
    FROM host JOIN ledger.topology USING (host_key, topology_key), LATERAL (
        SELECT count(*) AS has, count(gres_index) AS listed,
            array_agg(node_id) FILTER (WHERE gres_index IS NULL) AS left_out
        FROM cache.gpu WHERE topology_key = host.topology_key AND gres_minors IS NOT NULL
    ) gpu
    WHERE gres_minors IS NOT NULL AND has > 0 AND (listed < has OR listed < cardinality(gres_minors))

    UNION ALL
    SELECT h.host_key, h.host, scheduler, 2, gpus > has,
        format('%s offers %s, and it has %s.', initcap(scheduler), coalesce(rules.tally(gpus, 'GPU'), 'no GPU'), has)
    FROM host_offers o JOIN host h USING (host_key), LATERAL (
        SELECT count(*) AS has FROM cache.gpu WHERE topology_key = h.topology_key
    ) gpu
    -- A device plugin that restarts offers nothing for a moment. A host with no GPU of AMD's may have another maker's.
    WHERE CASE WHEN has > 0 AND gpus <> has AND state <> 'removed'
        THEN scheduler = 'slurm' OR since < as_of - interval '2 minutes' END
)
SELECT host_key, 'warning', 'observed', string_agg(evidence, ' ' ORDER BY place, scheduler),
    format(CASE
        WHEN bool_and(scheduler = 'kubernetes')
            THEN 'kubectl describe node %s  # then read the log of AMD''s device plugin there'
        WHEN bool_or(lacks_some)
            THEN 'ssh %s sudo slurmd -G  # drain it if a card has dropped out, or else mend gres.conf and its Gres='
        ELSE 'ssh %s sudo slurmd -G  # then give gres.conf and the node''s Gres= the GPUs that it has'
    END, rules.shell_word(host)),
    '{}'::text[]
FROM mismatch
GROUP BY host_key, host
