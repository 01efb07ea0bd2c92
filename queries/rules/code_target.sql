-- Which of the targets that a translation unit was built for does a GPU load?

CREATE OR REPLACE FUNCTION public.compatible_targets(isa text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    parts constant text[] := string_to_array(regexp_replace(isa, '^amdgcn-amd-amdhsa--(?=.)', ''), ':');
    features constant text[] := array_remove(parts[2:], '');
    n constant integer := cardinality(features);
BEGIN
    IF coalesce(parts[1], '') = '' THEN
        RETURN '{}';
    ELSIF n > 10 THEN
        RETURN NULL;
    END IF;
    -- Count down through the subsets, the first feature being the highest bit.
    RETURN ARRAY(
        SELECT array_to_string(parts[1] || ARRAY(
            SELECT features[i] FROM generate_series(1, n) AS i WHERE subset >> (n - i) & 1 = 1 ORDER BY i), ':')
        FROM generate_series((1 << n) - 1, 0, -1) AS subset ORDER BY subset DESC);
END
$$;
COMMENT ON FUNCTION public.compatible_targets IS
    'The targets that kpack tries for an ISA, in order: its processor with each subset of its features. '
    'NULL for more than 10 features; a GPU has two.';

CREATE OR REPLACE FUNCTION rules.generic_isa(isa text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN isa ~ '^gfx90[02469c](:|$)' THEN 'gfx9-generic'
        WHEN isa ~ '^gfx9(42|50)(:|$)' THEN 'gfx9-4-generic'
        WHEN isa ~ '^gfx101[0-3](:|$)' THEN 'gfx10-1-generic'
        WHEN isa ~ '^gfx103[0-6](:|$)' THEN 'gfx10-3-generic'
        WHEN isa ~ '^gfx11[05][0-3](:|$)' THEN 'gfx11-generic'
        WHEN isa ~ '^gfx120[01](:|$)' THEN 'gfx12-generic'
    END || substring(isa FROM '(:.*|)$')
$$;
COMMENT ON FUNCTION rules.generic_isa IS
    'The generic target that covers an ISA, with the same features; NULL if none does.';

CREATE OR REPLACE FUNCTION rules.code_target(
    isa text, targets text[], kpack boolean, rocm_release text, force_spirv boolean, OUT target text, OUT match text)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    -- Generic code and SPIR-V came with ROCm 6.4, before kpack.
    modern constant boolean := kpack OR NOT rules.is_before(rocm_release, 6, 4);
    has_spirv constant boolean := modern AND NOT kpack AND 'amdgcnspirv' = ANY (targets);
    generic constant text := CASE WHEN modern THEN rules.generic_isa(isa) END;
    wanted text;
BEGIN
    IF isa IS NULL OR targets IS NULL THEN
        RETURN;
    END IF;
    IF (has_spirv AND force_spirv) IS NOT TRUE THEN
        FOREACH wanted IN ARRAY array_remove(ARRAY[isa, generic], NULL) LOOP
            IF kpack THEN -- exact strings, in kpack's order
                SELECT candidate INTO target
                FROM unnest(public.compatible_targets(wanted)) WITH ORDINALITY AS tried (candidate, place)
                WHERE candidate = ANY (targets) ORDER BY place LIMIT 1;
            ELSE -- the first in the file with the processor and no feature that the GPU contradicts
                SELECT candidate INTO target
                FROM unnest(targets) WITH ORDINALITY AS built (candidate, place)
                WHERE split_part(candidate, ':', 1) = split_part(wanted, ':', 1)
                    AND string_to_array(candidate, ':') <@ string_to_array(wanted, ':')
                ORDER BY place LIMIT 1;
            END IF;
            IF target IS NOT NULL THEN
                match := CASE WHEN wanted <> isa THEN 'generic'
                    WHEN string_to_array(target, ':') @> string_to_array(isa, ':') THEN 'exact'
                    ELSE 'fewer features' END;
                RETURN;
            END IF;
        END LOOP;
    END IF;
    target := CASE WHEN has_spirv THEN 'amdgcnspirv' END;
    match := CASE WHEN has_spirv THEN 'SPIR-V' ELSE 'none' END;
END
$$;
COMMENT ON FUNCTION rules.code_target IS
    'The target that loads on an ISA, by kpack''s rule or by HIP''s for embedded code. '
    'match is exact, fewer features, generic, SPIR-V or none.';

-- A program's own code is the executable's, or PyTorch's: other libraries are often mapped and never called.
CREATE OR REPLACE FUNCTION rules.is_own_code(is_program boolean, path text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT is_program OR path LIKE '%/libtorch\_hip.so'
$$;
