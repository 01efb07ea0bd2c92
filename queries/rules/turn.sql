-- Takes the turn to refresh the caches, unless another ingester or a migration has it.
-- The error is caught here, or Postgres would log it several times a second.
CREATE OR REPLACE FUNCTION rules.take_turn() RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    LOCK TABLE cache.turn NOWAIT;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;
