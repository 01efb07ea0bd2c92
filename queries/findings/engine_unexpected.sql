-- Did ranks run different hipDNN engines for the same work, or does an override name no engine that is present?
WITH catalogue AS (
    SELECT engine_id, engine, plugin, operations FROM engine_catalogue
), ran AS (
    SELECT job_key, step, rank, engine_id FROM process JOIN ledger.engine_use USING (process_key) WHERE engine_id <> 0
), of_rank AS (
    SELECT job_key, step, rank, array_agg(DISTINCT engine_id) AS engines
    FROM ran WHERE rank IS NOT NULL
    GROUP BY job_key, step, rank
), alike AS ( -- The ranks of a step that ran the same engines.
    SELECT job_key, step, engines, array_agg(rank) AS ranks, min(rank) AS first_rank
    FROM of_rank
    GROUP BY job_key, step, engines
), split AS ( -- One engine stood in for another. A rank that only did more, or other kinds of work, is no sign.
    SELECT a.job_key, 'observed' AS basis,
        format('%s ran %s, where %s ran %s.', rules.who(a.ranks, 0), coalesce(this.engine, rules.engine_hex(ours)),
            lower(rules.who(b.ranks, 0)), coalesce(that.engine, rules.engine_hex(theirs))) AS evidence,
        'Give every rank the same hipDNN plugins, HIPDNN_ variables and autotune cache; '
            || 'job_engines shows what each had.' AS fix
    FROM alike a
    JOIN alike b ON b.job_key = a.job_key AND b.step IS NOT DISTINCT FROM a.step AND b.first_rank > a.first_rank
    CROSS JOIN unnest(a.engines) ours
    CROSS JOIN unnest(b.engines) theirs
    LEFT JOIN catalogue this ON this.engine_id = ours
    LEFT JOIN catalogue that ON that.engine_id = theirs
    WHERE ours <> ALL (b.engines) AND theirs <> ALL (a.engines) AND (this.operations && that.operations) IS NOT FALSE
), override AS (
    SELECT p.job_key, variable, settings ->> variable AS value, plugins,
        rules.who(array_agg(rank), array_agg(process_key)) AS who,
        CASE WHEN bool_and(env_observed) THEN 'observed' ELSE 'inferred' END AS basis
    FROM process p
    JOIN rules.process_hipdnn USING (process_key)
    CROSS JOIN unnest('{HIPDNN_HEUR_FALLBACK_ENGINE_ORDER,HIPDNN_DEFAULT_ENGINE}'::text[]) variable
    WHERE p.env ?| '{HIPDNN_HEUR_FALLBACK_ENGINE_ORDER,HIPDNN_DEFAULT_ENGINE}' AND settings ? variable
      AND NOT p.env ? 'HIPDNN_PLUGIN_DIR' -- Behind a link, its plugins would go unseen.
    GROUP BY p.job_key, variable, settings ->> variable, plugins
), in_vain AS ( -- An unknown plugin may offer any engine, and engines built from descriptors are not listed.
    SELECT job_key, basis,
        format('%s had %s=%s, which names no engine of %s.',
            who, variable, rules.quoted(value), array_to_string(plugins, ', ')) AS evidence,
        'unset ' || variable AS fix
    FROM override o
    WHERE plugins <> '{}' AND plugins <@ ARRAY(SELECT plugin FROM catalogue) AND (
        SELECT bool_and(token NOT LIKE 'hipkernel:%'
            AND NOT EXISTS (SELECT FROM catalogue WHERE engine_id = id AND (plugin = ANY (plugins)) IS NOT FALSE)
            AND NOT EXISTS (SELECT FROM ran WHERE job_key = o.job_key AND engine_id = id))
        FROM rules.engines_named(jsonb_build_object(o.variable, value)))
)
SELECT DISTINCT ON (job_key) job_key, 'warning', basis, evidence, fix
FROM (SELECT 1 AS choice, * FROM in_vain UNION ALL SELECT 2, * FROM split) signs
ORDER BY job_key, choice, evidence
