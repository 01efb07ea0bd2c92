-- Was a process told another ISA than its GPU's?
SELECT job_key, 'warning', rules.weakest(basis),
    format('%s ran %s as %s, because of HSA_OVERRIDE_GFX_VERSION.',
        rules.who(array_agg(rank), array_agg(process_key)),
        string_agg(DISTINCT processor, ', '), string_agg(DISTINCT split_part(isa, ':', 1), ', ')),
    rules.unset_overrides(jsonb_object_agg(name, true))
FROM chain c, jsonb_object_keys((SELECT env FROM process WHERE process_key = c.process_key)) name
WHERE starts_with(name, 'HSA_OVERRIDE_GFX_VERSION') AND speaks_for_job
  AND hsa_index IS NOT NULL AND split_part(isa, ':', 1) <> processor
GROUP BY job_key
