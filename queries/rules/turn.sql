-- Takes the turn to refresh the caches, unless another ingester or a migration has it.
-- The lock's mode lets a backup through, which holds ACCESS SHARE on every table until it ends.
-- The error is caught here, or Postgres would log it several times a second.
CREATE OR REPLACE FUNCTION rules.take_turn() RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    LOCK TABLE cache.turn IN EXCLUSIVE MODE NOWAIT;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;
