CREATE OR REPLACE VIEW site_coordinators AS SELECT user_name, account, cluster FROM ledger.coordinator;

CALL rules.describe('site_coordinators',
    'Who may see all the jobs of an account. Insert and delete here as the database''s owner; upgrades keep the rows.',
    'user_name: Their login.');
