"""Hands a pruned stream to DuckDB, which joins it with a table of its own."""

import tempfile

import duckdb

import lakesift

with tempfile.TemporaryDirectory() as folder:
    db = duckdb.connect()
    db.execute(f"""
        COPY (SELECT i AS id, i % 3 AS store, i % 500 AS total, 2020 + i % 5 AS year
              FROM range(100000) AS numbers(i))
        TO '{folder}' (FORMAT parquet, PARTITION_BY year)
    """)
    db.execute("CREATE TABLE stores AS FROM (VALUES (0, 'Oslo'), (1, 'Lima')) AS t(store, city)")

    # DuckDB finds `sales` by its name, and reads it batch by batch.
    sales = lakesift.open(folder).query("year = 2024 AND total > 400", select=["store", "total"])
    joined = db.sql("SELECT city, sum(total) FROM sales JOIN stores USING (store) GROUP BY city")
    for city, total in sorted(joined.fetchall()):
        print(city, total)
