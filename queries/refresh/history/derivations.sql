-- Drops the next of the derivations that earlier rules made. All processes have new ones by now.
-- Reads:  taken_cursor, past_item, cache.visibility, cache.stage
-- Writes: past_item, cache.visibility
INSERT INTO past_item (at, key)
SELECT 'infinity', derivation_key
FROM cache.visibility
WHERE derivation_key < (SELECT before_key FROM taken_cursor WHERE part = 'derivations')
ORDER BY derivation_key DESC LIMIT current_setting('gpuledger.marks')::integer;

DELETE FROM cache.visibility
-- As an array, the keys are looked up one by one.
WHERE derivation_key = ANY (ARRAY(SELECT key FROM past_item, taken_cursor WHERE part = 'derivations'))
  AND version IS DISTINCT FROM (SELECT version FROM cache.stage WHERE stage = 'facts');
