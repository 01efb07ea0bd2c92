CREATE OR REPLACE VIEW refresh_failures AS
SELECT script, items, last_at, error, last_item FROM cache.refresh_failure;

CALL rules.describe('refresh_failures', 'Rules that failed on some data. That data is stored, but the views leave it out until the rules change.', $$
    script: The file of queries/ that failed.
    items: The records, jobs or hosts that were passed over.
    last_at: When the latest was.
    error: What Postgres said of it.
    last_item: Its keys.
$$);
