-- Did a granted GPU stay untouched for the five minutes or more that a collector watched the job?
WITH idle AS (
    SELECT h.job_key, h.host, h.grant_basis, ARRAY(SELECT unnest(h.granted) EXCEPT SELECT unnest(h.used)) AS nodes,
        watched, j.last_seen_at - j.started_at AS lasted
    FROM job_host h JOIN job j USING (job_key), LATERAL (
        SELECT sum(upper(piece) - lower(piece)) AS watched
        FROM unnest((
            SELECT range_agg(tstzrange(greatest(r.started_at, j.started_at), least(r.read_at, j.last_seen_at)))
            FROM rules.run r
            WHERE r.host_key = h.host_key AND greatest(r.started_at, j.started_at) < least(r.read_at, j.last_seen_at)
        )) piece
    ) coverage
    WHERE NOT h.granted <@ h.used AND j.started_at IS NOT NULL AND watched >= interval '5 minutes'
      AND NOT EXISTS (
        SELECT FROM process p
        WHERE (p.job_key, p.host_key) = (h.job_key, h.host_key) AND p.opened_kfd AND p.used IS NULL)
      AND NOT EXISTS (
        SELECT FROM source_failures f
        WHERE f.host_key = h.host_key AND f.is_blind
          AND f.started_at < j.last_seen_at AND (f.is_open OR f.known_until > j.started_at))
)
SELECT job_key, 'warning', rules.weakest(CASE WHEN watched < 0.99 * lasted THEN 'inferred' ELSE grant_basis END),
    rules.first_host(array_agg(format('On %s, %s had no queue and no memory in the %s minutes that were watched.',
        host, rules.gpus(nodes), floor(extract(epoch FROM watched) / 60)) ORDER BY host)),
    (
        SELECT coalesce('sbatch --gpus=' || nullif(sum(cardinality(used)), 0) || ' ...  # as many as it used',
            'sbatch ...  # with no --gpus or --gres, as it used none')
        FROM job_host WHERE job_key = idle.job_key)
FROM idle
GROUP BY job_key
