-- +goose Up
LOCK TABLE ledger.failure;

-- The default gives the stored rows their code without rewriting them. It cannot stay, because the ingester
-- leaves a column with a default to Postgres.
ALTER TABLE ledger.failure ADD COLUMN code text NOT NULL DEFAULT 'unreadable';
ALTER TABLE ledger.failure ALTER COLUMN code DROP DEFAULT;

-- Collectors of release 0.1 send no code. Their wording can no longer change, and this is the one place that reads it.
-- +goose StatementBegin
CREATE FUNCTION ledger.code_failure_of_0_1() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.code := CASE
        WHEN NEW.source = 'processes' AND NEW.error LIKE 'process %' THEN 'partial'
        WHEN NEW.source = 'processes' AND NEW.error LIKE 'more than %' THEN 'too_many'
        ELSE 'unreadable'
    END;
    RETURN NEW;
END $$;
-- +goose StatementEnd

CREATE TRIGGER code_failure_of_0_1 BEFORE INSERT OR UPDATE ON ledger.failure
FOR EACH ROW WHEN (NEW.code IS NULL) EXECUTE FUNCTION ledger.code_failure_of_0_1();

-- The column source_failures.is_blind takes its place.
DROP FUNCTION IF EXISTS rules.is_blind(text, text);
