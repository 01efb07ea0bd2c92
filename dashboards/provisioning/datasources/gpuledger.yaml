# Grafana fills in the variables from its environment. PGHOST may end in :PORT.
apiVersion: 1
datasources:
  - name: gpuledger
    uid: gpuledger
    type: grafana-postgresql-datasource
    url: $PGHOST
    user: gpuledger_reader
    secureJsonData:
      password: $PGPASSWORD
    jsonData:
      database: $PGDATABASE
      sslmode: disable # make it verify-full if Postgres is on another machine
      postgresVersion: 1500
      maxOpenConns: 8
