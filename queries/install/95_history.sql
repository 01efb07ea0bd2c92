-- A corrected rule corrects history. This stores the rules' versions, and starts cursors through the history of each
-- stage whose version has changed. It reads no history itself, and the views give the old answers until one passes.
CREATE OR REPLACE PROCEDURE rules.set_versions(of_all text, of_stages jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    changed text[];
BEGIN
    INSERT INTO ledger.rules_version (hash) VALUES (of_all) ON CONFLICT (only_row) DO UPDATE SET hash = excluded.hash;

    WITH stored AS (
        INSERT INTO cache.stage AS old (stage, version) SELECT key, value FROM jsonb_each_text(of_stages)
        ON CONFLICT (stage) DO UPDATE SET version = excluded.version WHERE old.version <> excluded.version
        RETURNING stage
    )
    SELECT array_agg(stage) INTO changed FROM stored;

    -- What was skipped is tried again. The stage facts passes all its work on to the others.
    DELETE FROM cache.refresh_failure WHERE stage = ANY (changed) OR 'facts' = ANY (changed);

    -- A cursor that an earlier upgrade started begins again, for the stages of both.
    INSERT INTO cache.history AS old (part, stages)
    SELECT part, changed
    FROM (VALUES
        ('topologies', '{facts,hosts}'::text[]),
        ('processes', '{facts,jobs,hosts}'),
        ('accounting', '{facts,jobs}'),
        ('hours', '{facts,hosts}'),
        ('derivations', '{facts}')) parts (part, needed_by)
    WHERE needed_by && changed AND (EXISTS (SELECT FROM ledger.host) OR EXISTS (SELECT FROM ledger.accounting))
    ON CONFLICT (part) DO UPDATE
    SET stages = ARRAY(SELECT DISTINCT unnest(old.stages || excluded.stages)),
        before_at = DEFAULT, before_key = DEFAULT;
END $$;
REVOKE EXECUTE ON PROCEDURE rules.set_versions FROM PUBLIC;
