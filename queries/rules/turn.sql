-- Takes the turn to refresh the caches, alone or beside others who share it. Those who wait get it in order, so no
-- stage keeps another out for more than a turn. It gives up after a while, as when a migration has the turn.
-- The locks' modes let a backup through, which holds ACCESS SHARE on every table until it ends.
-- The error is caught here, or Postgres would log each.
CREATE OR REPLACE FUNCTION rules.wait_for_turn(is_shared boolean) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = '3s' AS $$
BEGIN
    IF is_shared THEN
        LOCK TABLE cache.turn IN ROW SHARE MODE;
    ELSE
        LOCK TABLE cache.turn IN EXCLUSIVE MODE;
    END IF;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;

-- An ingester of release 0.1 calls this, and only then learns that the database has been upgraded.
CREATE OR REPLACE FUNCTION rules.take_turn() RETURNS boolean
LANGUAGE sql AS $$ SELECT rules.wait_for_turn(false) $$;
