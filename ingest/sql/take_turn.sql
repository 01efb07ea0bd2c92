-- Fails at once if another ingester is refreshing or a migration is under way.
LOCK TABLE cache.turn NOWAIT;
-- The tables are read by key, for a few rows at a time.
SET LOCAL random_page_cost = 1.1;
SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL work_mem = '32MB';
-- A refresh that a crash undoes is simply done again.
SET LOCAL synchronous_commit = off;
