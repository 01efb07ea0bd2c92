-- psql runs this after roles.sql, when the Postgres container first starts.
\getenv owner OWNER_PASSWORD
\getenv ingest INGEST_PASSWORD
\getenv reader READER_PASSWORD
ALTER ROLE gpuledger_owner PASSWORD :'owner';
ALTER ROLE gpuledger_ingest PASSWORD :'ingest';
ALTER ROLE gpuledger_reader PASSWORD :'reader';
REVOKE ALL ON DATABASE postgres, template1 FROM PUBLIC;
