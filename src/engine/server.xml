<!-- Written anew at each start. Settings of your own go in server.d/*.xml beside this file. -->
<clickhouse>
    <users_config>users.xml</users_config>
    <logger>
        <log>server.log</log>
        <size>10M</size>
        <count>1</count>
    </logger>

    <!-- The library's default of two threads a pool would starve a third Kafka table. -->
    <background_pool_size>16</background_pool_size>
    <background_schedule_pool_size>16</background_schedule_pool_size>
    <background_streaming_schedule_pool_size>16</background_streaming_schedule_pool_size>
    <background_message_broker_schedule_pool_size>16</background_message_broker_schedule_pool_size>

    <!-- A detached consumer does not leave its group, so after a pause the new one gets its
         partitions only when the old one's session has timed out. The default is 45 s; this is the
         least that Apache Kafka allows by default. -->
    <kafka>
        <session_timeout_ms>6000</session_timeout_ms>
        <heartbeat_interval_ms>1000</heartbeat_interval_ms>
    </kafka>

    <!-- The user "default" cannot have a password (see users.xml), so no request may reach it:
         only those that name our own user get as far as a query. -->
    <http_handlers>
        <rule>
            <headers><Authorization>Basic @CREDENTIALS@</Authorization></headers>
            <handler><type>dynamic_query_handler</type></handler>
        </rule>
        <rule>
            <headers><X-ClickHouse-User>stb</X-ClickHouse-User></headers>
            <handler><type>dynamic_query_handler</type></handler>
        </rule>
        <rule>
            <handler>
                <type>static</type>
                <status>401</status>
                <response_content>Authentication failed: see 'stb engine status'.&#10;</response_content>
            </handler>
        </rule>
    </http_handlers>
</clickhouse>
