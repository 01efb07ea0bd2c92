-- +goose Up
-- These changes stop neither readers nor writers.

-- ANALYZE would hash every element of these arrays, for seconds at a time, and no query searches them.
-- ledger.keep_days passes the setting on to new partitions.
ALTER TABLE ledger.kernel_totals ALTER totals SET STATISTICS 0, ALTER histograms SET STATISTICS 0;
ALTER TABLE ledger.launches ALTER shapes SET STATISTICS 0;
ALTER TABLE ledger.samples
    ALTER cards SET STATISTICS 0,
    ALTER nodes SET STATISTICS 0,
    ALTER processes SET STATISTICS 0,
    ALTER sensors SET STATISTICS 0;
