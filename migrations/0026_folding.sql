-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table.
LOCK TABLE ledger.kernel_totals, cache.job_kernels;

-- NULL until the row is folded. One row of those that are folded together then holds the sums of all, and the
-- others hold none. What is left in totals is part of those sums.
ALTER TABLE ledger.kernel_totals ADD COLUMN job_totals ledger.kernel_total[] COMPRESSION lz4;
ALTER TABLE cache.job_kernels ADD COLUMN is_folded boolean NOT NULL DEFAULT false;

-- A message that came again would count its launches twice.
CREATE FUNCTION ledger.keep_old_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
CREATE TRIGGER keep_folded BEFORE UPDATE ON ledger.kernel_totals
FOR EACH ROW WHEN (old.job_totals IS NOT NULL) EXECUTE FUNCTION ledger.keep_old_row();
