sources:
  - name: staff
    kind: postgres
    host: postgres.example
    port: 5432
    database: postgres
    table: drivers
    user: owner
    password_env: PG_PASSWORD
    refresh: 1 DAY
