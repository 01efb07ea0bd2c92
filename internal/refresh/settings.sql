-- The size of this turn's batch.
SET LOCAL gpuledger.marks = %d;
SET LOCAL gpuledger.batch = %d;
-- Hours and days are those of UTC.
SET LOCAL timezone = 'UTC';
-- The tables are read by key, for a few rows at a time.
SET LOCAL random_page_cost = 1.1;
SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL work_mem = '32MB';
-- The working tables have no statistics, so Postgres would sort them where a hash is quicker.
SET LOCAL enable_mergejoin = off;
-- A refresh that a crash undoes is simply done again.
SET LOCAL synchronous_commit = off;
-- Data that takes this long is skipped. Waiting for a lock ends sooner, as it is no fault of the data.
SET LOCAL statement_timeout = '2min';
SET LOCAL lock_timeout = '10s';
