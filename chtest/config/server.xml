<!-- What every test server has, whether embedded or in a container. -->
<clickhouse>
  <timezone>UTC</timezone>
  <mark_cache_size>268435456</mark_cache_size>
  <query_log>
    <database>system</database>
    <table>query_log</table>
  </query_log>
  <opentelemetry_span_log>
    <database>system</database>
    <table>opentelemetry_span_log</table>
    <engine>ENGINE = MergeTree ORDER BY finish_date</engine>
  </opentelemetry_span_log>
</clickhouse>
