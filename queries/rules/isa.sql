-- Which ISA does ROCr give a GPU in one process?

-- The features that a processor's target id spells out; NULL for a processor that ROCr does not know.
CREATE OR REPLACE FUNCTION rules.features(processor text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN processor ~ '^gfx(906|908|90a|94[012]|950)$' THEN '{sramecc,xnack}'
        WHEN processor ~ '^gfx(801|810|90[0249c]|101[0-3])$' THEN '{xnack}'
        WHEN processor ~ '^gfx(70[012]|80[235]|103[0-6]|11[05][0-3]|120[01])$' THEN '{}'
    END::text[]
$$;

-- Whether a release was seen to lack a processor that later ones have.
CREATE OR REPLACE FUNCTION rules.is_too_new(processor text, rocm_release text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(processor IN ('gfx950', 'gfx1153') AND rules.is_before(rocm_release, 6, 4)
        OR processor IN ('gfx1152', 'gfx1200', 'gfx1201') AND rules.is_before(rocm_release, 6, 2)
        OR processor IN ('gfx1150', 'gfx1151') AND rules.is_before(rocm_release, 6, 1), false)
$$;

-- The override that applies to a GPU, which ROCr numbers among the CPUs and the GPUs it may open.
-- No row: there is none. A NULL processor: the value is malformed, and hsa_init fails.
CREATE OR REPLACE FUNCTION rules.gfx_override(env jsonb, rocr_node bigint, rocm_release text)
RETURNS TABLE (setting text, processor text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH chosen AS (
        SELECT CASE WHEN env ? ('HSA_OVERRIDE_GFX_VERSION_' || rocr_node) AND NOT rules.is_before(rocm_release, 6, 2)
            THEN 'HSA_OVERRIDE_GFX_VERSION_' || rocr_node ELSE 'HSA_OVERRIDE_GFX_VERSION' END AS name
    ), parsed AS (
        SELECT name,
            regexp_match(env ->> name, '^\s*([+-]?[0-9]+)\.\s*([+-]?[0-9]+)\.\s*([+-]?[0-9]+)$')::numeric[] AS part
        FROM chosen WHERE env ? name
    )
    SELECT name || '=' || rules.quoted(env ->> name),
        CASE
            WHEN part IS NULL OR 0 > ANY (part) OR part[1] > 63 OR 255 < ANY (part) THEN NULL
            WHEN part[2] > 9 OR part[3] > 15 THEN array_to_string(part, '.')
            ELSE 'gfx' || part[1] || part[2] || to_hex(part[3]::integer)
        END
    FROM parsed
    WHERE part IS DISTINCT FROM '{0,0,0}' OR rules.is_before(rocm_release, 6, 2)
$$;

-- The target id, such as gfx90a:sramecc+:xnack-. Capability bit 26 is SRAM ECC.
CREATE OR REPLACE FUNCTION rules.isa(processor text, capability bigint, xnack boolean, env jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT processor
        || CASE WHEN NOT 'sramecc' = ANY (rules.features(processor)) THEN ''
                WHEN env ->> 'HSA_ENABLE_SRAMECC' = '0' THEN ':sramecc-'
                WHEN env ->> 'HSA_ENABLE_SRAMECC' = '1' OR capability >> 26 & 1 = 1 THEN ':sramecc+'
                WHEN capability IS NOT NULL THEN ':sramecc-' END
        || CASE WHEN NOT 'xnack' = ANY (rules.features(processor)) THEN '' WHEN xnack THEN ':xnack+' ELSE ':xnack-' END
    WHERE rules.features(processor) IS NOT NULL
$$;
