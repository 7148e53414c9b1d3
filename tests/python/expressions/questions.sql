-- Questions about one table, as an analyst or an on-call engineer would type them. Each is a line.
-- `orders` and `logs` stand for the tables of tables.py. The list is model-written.
SELECT count(*) FROM orders
SELECT region, sum(price * quantity) AS revenue FROM orders GROUP BY region ORDER BY revenue DESC
SELECT sum(price * quantity * (1 - discount)) AS net FROM orders WHERE year(ordered_at) = 2024
SELECT date_trunc('month', ordered_at) AS month, count(*) AS n FROM orders GROUP BY 1 ORDER BY 1
SELECT ordered_at::date AS day, round(avg(price), 2) AS mean FROM orders GROUP BY day ORDER BY day
SELECT extract(year FROM ordered_at) AS y, extract(quarter FROM ordered_at) AS q, sum(quantity) FROM orders GROUP BY ALL
SELECT customer_id, count(*) AS n FROM orders GROUP BY customer_id HAVING count(*) > 5 ORDER BY n DESC, customer_id LIMIT 10
SELECT count(DISTINCT customer_id) FROM orders WHERE status <> 'cancelled'
SELECT status, count(*) * 100.0 / 5000 AS percent FROM orders GROUP BY status
SELECT region, count(*) FILTER (WHERE status = 'cancelled') / count(*) AS rate FROM orders GROUP BY region
SELECT sum(CASE WHEN discount > 0 THEN 1 ELSE 0 END) AS discounted FROM orders
SELECT CASE WHEN price < 10 THEN 'cheap' WHEN price < 100 THEN 'middling' ELSE 'dear' END AS band, count(*) FROM orders GROUP BY band
SELECT CASE status WHEN 'paid' THEN 1 WHEN 'shipped' THEN 2 END AS step, count(*) FROM orders GROUP BY 1
SELECT coalesce(coupon, 'none') AS coupon, count(*) FROM orders GROUP BY 1
SELECT id, price / nullif(quantity - 1, 0) AS each FROM orders WHERE id < 50
SELECT floor(price / 50) * 50 AS bucket, count(*) FROM orders GROUP BY bucket ORDER BY bucket
SELECT median(price::double), quantile_cont(weight, 0.9) FROM orders
SELECT region, stddev(weight), variance(weight) FROM orders GROUP BY region
SELECT corr(weight, quantity) FROM orders
SELECT region, arg_max(id, ordered_at) AS latest FROM orders GROUP BY region
SELECT customer_id, min(ordered_at) AS first_order, max(ordered_at) AS last_order FROM orders GROUP BY ALL
SELECT avg(shipped_on - ordered_at::date) AS days FROM orders
SELECT id FROM orders WHERE date_diff('day', ordered_at, shipped_on) > 10
SELECT count(*) FROM orders WHERE shipped_on IS NULL AND ordered_at < DATE '2024-06-01' - INTERVAL 30 DAY
SELECT dayname(ordered_at) AS day, count(*) FROM orders GROUP BY 1
SELECT count(*) FROM orders WHERE dayofweek(ordered_at) IN (0, 6)
SELECT strftime(ordered_at, '%Y-%m') AS month, sum(price) FROM orders GROUP BY month ORDER BY month
SELECT split_part(email, '@', 2) AS domain, count(*) AS n FROM orders GROUP BY domain ORDER BY n DESC, domain
SELECT count(*) FROM orders WHERE lower(email) LIKE '%@example.org'
SELECT upper(region) || '-' || id AS reference FROM orders ORDER BY id LIMIT 5
SELECT DISTINCT trim(lower(product)) FROM orders
SELECT left(product, 3) AS start, max(length(product)) FROM orders GROUP BY 1
SELECT * EXCLUDE (tags, address) FROM orders WHERE id = 17
SELECT o.id, o.price FROM orders o WHERE o.price > 490 ORDER BY o.price DESC, o.id
SELECT address.city, sum(price) AS total FROM orders GROUP BY address.city
SELECT count(*) FROM orders WHERE list_contains(tags, 'gift')
SELECT tags[1] AS first_tag, count(*) FROM orders GROUP BY 1
SELECT avg(len(tags)) FROM orders
SELECT count(*) FROM orders WHERE coupon IS DISTINCT FROM 'SPRING'
SELECT region, bool_and(quantity > 0), bool_or(price > 499) FROM orders GROUP BY region
SELECT count_if(weight IS NULL) AS missing, count(*) AS total FROM orders
SELECT id, greatest(price, 100), least(quantity, 3) FROM orders WHERE id BETWEEN 10 AND 20
SELECT id % 10 AS shard, count(*) FROM orders GROUP BY shard
SELECT id FROM orders ORDER BY price * quantity DESC, id LIMIT 10 OFFSET 10
SELECT sum(DISTINCT quantity), avg(DISTINCT quantity) FROM orders
SELECT max(price) - min(price) AS spread FROM orders
SELECT last_day(ordered_at) AS month_end, count(*) FROM orders GROUP BY 1
SELECT count(*) FROM orders WHERE abs(weight - 10) < 0.5
SELECT region, status, sum(price) AS total FROM orders GROUP BY ALL HAVING total > 1000 ORDER BY ALL
SELECT CAST(price AS INTEGER) AS whole, count(*) FROM orders WHERE price < 20 GROUP BY 1
SELECT week(ordered_at) AS w, sum(quantity) FROM orders WHERE ordered_at >= '2024-01-01' AND ordered_at < '2024-04-01' GROUP BY w
SELECT concat_ws(', ', address.city, address.zip, coupon) AS label FROM orders WHERE id < 20
SELECT lpad(id::varchar, 8, '0') AS padded FROM orders WHERE id < 20
SELECT price * quantity AS total, total * 0.2 AS tax FROM orders WHERE id < 20
SELECT count(*) FROM logs WHERE ts > now() - INTERVAL 1 HOUR
SELECT count(*) FROM logs WHERE ts::date = current_date
SELECT level, count(*) FROM logs WHERE ts >= TIMESTAMP '2024-03-10 12:00' - INTERVAL '15 minutes' GROUP BY level
SELECT time_bucket(INTERVAL '5 minutes', ts) AS t, count(*) FROM logs WHERE level = 'ERROR' GROUP BY t ORDER BY t
SELECT date_trunc('hour', ts) AS h, avg((status >= 500)::int) AS error_rate FROM logs GROUP BY h ORDER BY h
SELECT service, quantile_cont(latency_ms, 0.99) AS p99 FROM logs GROUP BY service ORDER BY p99 DESC
SELECT service, quantile_disc(latency_ms, 0.5) AS p50 FROM logs GROUP BY service
SELECT quantile_cont(latency_ms, [0.5, 0.9, 0.99]) FROM logs
SELECT status // 100 AS class, count(*) FROM logs GROUP BY class
SELECT * FROM logs WHERE message ILIKE '%timeout%' ORDER BY ts DESC LIMIT 20
SELECT count(*) FROM logs WHERE regexp_matches(message, 'user [0-9]+ (denied|locked)')
SELECT regexp_extract(message, 'user (\d+)', 1) AS who, count(*) FROM logs GROUP BY who
SELECT regexp_replace(path, '/[0-9]+', '/:id', 'g') AS route, count(*), avg(latency_ms) FROM logs GROUP BY route
SELECT split_part(path, '?', 1) AS page, sum(bytes) / 1024 / 1024 AS mb FROM logs GROUP BY page
SELECT count(*) FROM logs WHERE path NOT LIKE '/health%' AND contains(message, 'retry')
SELECT labels['zone'] AS zone, count(*) FROM logs GROUP BY zone
SELECT count(*) FROM logs WHERE labels['version'] = '2.1' AND status = 503
SELECT payload->>'$.user.plan' AS plan, count(*) FROM logs GROUP BY plan
SELECT sum((payload->>'items')::int) FROM logs
SELECT count(*) FROM logs WHERE json_extract_string(payload, '$.user.plan') = 'pro'
SELECT hour(ts) AS h, count(*) FROM logs GROUP BY h ORDER BY h
SELECT hour(ts AT TIME ZONE 'America/New_York') AS h, count(*) FROM logs GROUP BY h
SELECT max(ts) - min(ts) AS span FROM logs
SELECT epoch(max(ts)) - epoch(min(ts)) AS seconds FROM logs
SELECT count(*) FROM logs WHERE ts > to_timestamp(1710072000)
SELECT count(*) FROM logs WHERE epoch_ms(ts) BETWEEN 1710000000000 AND 1710100000000
SELECT trace_id, count(*) AS n, max(latency_ms) FROM logs GROUP BY trace_id HAVING bool_or(level = 'ERROR')
SELECT host, arg_max(message, ts) AS last_words, max(ts) FROM logs GROUP BY host
SELECT count(DISTINCT host) FILTER (WHERE level = 'ERROR') AS unwell FROM logs
SELECT substr(trace_id, 1, 1) AS digit, count(*) FROM logs GROUP BY digit
SELECT count(*) FROM logs WHERE starts_with(host, 'web-') AND NOT ends_with(host, '-0')
SELECT replace(host, 'web-', '') AS number, count(*) FROM logs GROUP BY 1
SELECT max(TRY_CAST(split_part(path, '/', 3) AS INTEGER)) FROM logs
SELECT round(log10(latency_ms + 1), 1) AS magnitude, count(*) FROM logs GROUP BY 1
SELECT service, round(100.0 * count_if(latency_ms < 200) / count(*), 1) AS within_goal FROM logs GROUP BY service
SELECT ts, ts + to_milliseconds(latency_ms) AS finished FROM logs ORDER BY ts LIMIT 5
SELECT count(*) FROM logs WHERE ts::time BETWEEN '09:00' AND '17:00'
SELECT count(*) FROM logs WHERE ts >= strptime('10/03/2024 06:00', '%d/%m/%Y %H:%M')
SELECT string_split(client_ip, '.')[1] AS network, count(*) FROM logs GROUP BY 1
SELECT count(*) FROM logs WHERE position('failed' IN message) > 0
SELECT message, count(*) AS n FROM logs WHERE level IN ('WARN', 'ERROR') GROUP BY ALL ORDER BY n DESC, message LIMIT 5
SELECT if(status < 400, 'fine', 'bad') AS outcome, sum(bytes) FROM logs GROUP BY 1
FROM logs WHERE latency_ms > 2000 AND service = 'checkout'
select service, count(*) n from logs group by 1 order by 2 desc, 1;
SELECT service, string_agg(DISTINCT level, ',' ORDER BY level) FROM logs GROUP BY service
SELECT ts, latency_ms - lag(latency_ms) OVER (ORDER BY ts) AS change FROM logs
