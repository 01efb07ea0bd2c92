package stacktest

import "fmt"

// BeginQuarters makes it as if the database had been made so many months ago, and no ingester had run since.
// The hourly tables must be empty.
func (s *Stack) BeginQuarters(monthsAgo int) {
	s.Helper()
	s.Exec(fmt.Sprintf(`DO $$
		DECLARE
			bound constant timestamptz := date_trunc('quarter', now() - interval '%d months', 'UTC');
			parent text;
			child text;
		BEGIN
			FOREACH parent IN ARRAY '{cache.hour,cache.card_hour}'::text[] LOOP
				FOR child IN SELECT inhrelid::regclass FROM pg_inherits WHERE inhparent = parent::regclass LOOP
					CONTINUE WHEN child LIKE '%%later';
					EXECUTE 'DROP TABLE ' || child;
				END LOOP;
				child := parent || to_char(bound AT TIME ZONE 'UTC', '"_before_"YYYYMM');
				EXECUTE format('CREATE TABLE %%s PARTITION OF %%s FOR VALUES FROM (MINVALUE) TO (%%L)',
					child, parent, bound);
				EXECUTE format('ALTER TABLE %%s OWNER TO gpuledger_owner', child);
			END LOOP;
		END $$`, monthsAgo))
}
